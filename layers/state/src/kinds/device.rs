//! A device's limits.

use clmux_kit::cl::*;
use clmux_kit::{Device, Driver, Platform};

use super::quirks::Quirks;

/// A limit that the driver does not state is `u64::MAX`, so that nothing breaks it.
pub struct Limits {
    pub device: Device,
    pub name: String,
    /// `[3, 0]` for OpenCL 3.0.
    pub version: [u32; 2],
    /// That of its platform, which may be newer.
    pub platform_version: [u32; 2],
    extensions: String,
    pub quirks: Quirks,
    pub is_sub_device: bool,
    pub allocation: u64,
    /// In bytes.
    pub alignment: u64,
    pub local_memory: u64,
    pub constant_buffer: u64,
    pub constant_arguments: u64,
    pub work_group: u64,
    /// One for each dimension that a launch can have.
    pub work_items: Vec<u64>,
    pub largest_size: u64,
    pub has_uneven_groups: bool,
    pub svm: u64,
}

impl Limits {
    pub(crate) fn of(driver: Driver, device: Device) -> Self {
        let stated = |limit: Option<u64>| limit.filter(|&limit| limit != 0).unwrap_or(u64::MAX);
        let long = |name| driver.info::<u64>(device, name).ok();
        let word = |name| driver.info::<u32>(device, name).ok().map(u64::from);
        let text = |name| driver.info_text(device, name).unwrap_or_default();
        let version = version_in(&text(CL_DEVICE_VERSION));
        let platform_version = driver
            .info::<Platform>(device, CL_DEVICE_PLATFORM)
            .and_then(|platform| driver.info_text(platform, CL_PLATFORM_VERSION));
        let work_items = driver.info_list::<usize>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES).ok();
        let work_items = work_items.filter(|sizes| sizes.len() >= 3).unwrap_or(vec![0; 3]);
        Self {
            device,
            name: text(CL_DEVICE_NAME),
            version,
            platform_version: version_in(&platform_version.unwrap_or_default()),
            extensions: text(CL_DEVICE_EXTENSIONS),
            quirks: Quirks::of_device(driver, device),
            is_sub_device: driver
                .info::<Device>(device, CL_DEVICE_PARENT_DEVICE)
                .is_ok_and(|parent| !parent.is_null()),
            allocation: stated(long(CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
            alignment: word(CL_DEVICE_MEM_BASE_ADDR_ALIGN).map_or(1, |bits| (bits / 8).max(1)),
            local_memory: stated(long(CL_DEVICE_LOCAL_MEM_SIZE)),
            constant_buffer: stated(long(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)),
            constant_arguments: stated(word(CL_DEVICE_MAX_CONSTANT_ARGS)),
            work_group: stated(
                driver
                    .info::<usize>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)
                    .ok()
                    .map(|size| size as u64),
            ),
            work_items: work_items.into_iter().map(|size| stated(Some(size as u64))).collect(),
            largest_size: match word(CL_DEVICE_ADDRESS_BITS) {
                Some(32) => u32::MAX.into(),
                _ => usize::MAX as u64,
            },
            has_uneven_groups: match version[0] {
                ..2 => false,
                2 => true,
                _ => word(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != Some(0),
            },
            svm: long(CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0),
        }
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|extension| extension == name)
    }

    /// Whether its kernels can use any memory of the host's.
    pub fn shares_all_memory(&self) -> bool {
        self.svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0
    }
}

/// Text that is not `OpenCL MAJOR.MINOR …` counts as the newest version, which forbids least.
fn version_in(text: &str) -> [u32; 2] {
    let numbers = || {
        let (major, minor) = text.split(' ').nth(1)?.split_once('.')?;
        Some([major.parse().ok()?, minor.parse().ok()?])
    };
    numbers().unwrap_or([u32::MAX; 2])
}
