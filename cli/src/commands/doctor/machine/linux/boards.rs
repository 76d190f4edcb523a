//! The GPUs of Arm boards, as their makers' own drivers run them. They are not on the PCI bus, and
//! their libraries often come with no vendor file.

#[derive(PartialEq, Eq)]
pub(crate) struct Board {
    pub(crate) gpu: &'static str,
    /// Its `CL_DEVICE_VENDOR_ID`.
    pub(super) vendor_id: u32,
    pub(super) kernel_driver: &'static str,
    /// What the kernel's driver may make in `/dev`.
    pub(super) device_files: &'static [&'static str],
    /// The name for a vendor file.
    pub(super) driver: &'static str,
    /// What else the names of its vendor files and libraries may have in them.
    pub(super) aliases: &'static [&'static str],
    /// The places of its library: on the library path, or elsewhere.
    pub(super) places: &'static [&'static str],
}

pub(super) static BOARDS: [Board; 4] = [
    Board {
        gpu: "Mali",
        vendor_id: 0x13B5,
        kernel_driver: "mali",
        device_files: &["/dev/mali0"],
        driver: "mali",
        aliases: &[],
        // There is a build for each model and window system. `libmaliit` is a keyboard's.
        places: &[
            "libMaliOpenCL.so.1",
            "libmali.so.1",
            "libmali.so",
            "/usr/lib*/lib[mM]ali[!a-z]*so*",
            "/usr/lib/*-linux-*/lib[mM]ali[!a-z]*so*",
            "/usr/lib/*-linux-*/*mali*/lib[mM]ali[!a-z]*so*",
            "/usr/lib*/*mali*/lib[mM]ali[!a-z]*so*",
            "/usr/local/lib/lib[mM]ali[!a-z]*so*",
        ],
    },
    Board {
        gpu: "Adreno",
        vendor_id: 0x5143,
        kernel_driver: "kgsl",
        device_files: &["/dev/kgsl-3d0"],
        driver: "adreno",
        aliases: &["qcom"],
        places: &["libOpenCL_adreno.so.1", "libOpenCL_adreno.so"],
    },
    Board {
        gpu: "Vivante",
        vendor_id: 0x56_4956,
        kernel_driver: "galcore",
        device_files: &["/dev/galcore"],
        driver: "vivante",
        aliases: &[],
        places: &["libVivanteOpenCL.so", "/usr/lib*/libVivanteOpenCL.so.*"],
    },
    Board {
        gpu: "PowerVR",
        vendor_id: 0x1010,
        kernel_driver: "pvrsrvkm",
        device_files: &["/dev/pvrsrvkm", "/dev/pvr_sync"],
        driver: "powervr",
        aliases: &["pvrocl", "img"],
        places: &["libPVROCL.so.1", "libPVROCL.so"],
    },
];
