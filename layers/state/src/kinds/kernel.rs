//! Kernels: what they take, and what they have been given.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::*;
use clmux_kit::{ArgOf, Device, Driver, WorkGroupOf};
use parking_lot::Mutex;
use smallvec::SmallVec;

/// `O` is one of the program's objects.
pub struct Kernel<O> {
    pub signature: Arc<Signature>,
    /// A launch shares them, and they are copied only if one is set while it is kept.
    arguments: Mutex<Arc<Vec<Value<O>>>>,
    /// Whether it is among its program's kernels. Two threads may both see its last release.
    pub(crate) is_counted: AtomicBool,
    pub(crate) has_exec_info: AtomicBool,
}

/// What an argument has been set to.
#[derive(Clone)]
pub enum Value<O> {
    Unset,
    /// A scalar, a vector or a structure, or the handle of an object that is not followed.
    Bytes(SmallVec<[u8; 16]>),
    /// So many bytes of local memory.
    Local(u64),
    /// A memory object, a sampler, or the allocation that a pointer leads into.
    Object(O),
    /// A pointer into memory that is not followed, such as the host's own or an extension's.
    Pointer,
    /// NULL, or what cannot be read.
    Other,
}

impl<O: Clone> Kernel<O> {
    pub(crate) fn new(signature: Arc<Signature>) -> Self {
        let arguments = Arc::new(vec![Value::Unset; signature.parameters.len()]).into();
        Self { signature, arguments, is_counted: true.into(), has_exec_info: false.into() }
    }

    pub(crate) fn cloned(&self) -> Self {
        let (arguments, has_exec_info) = (self.arguments().into(), self.has_exec_info().into());
        Self { arguments, has_exec_info, ..Self::new(self.signature.clone()) }
    }

    /// Whether it has been given to `clSetKernelExecInfo`, and so may use more than its arguments.
    pub fn has_exec_info(&self) -> bool {
        self.has_exec_info.load(Relaxed)
    }

    /// As they are now.
    pub fn arguments(&self) -> Arc<Vec<Value<O>>> {
        self.arguments.lock().clone()
    }

    pub(crate) fn set(&self, index: usize, value: Value<O>) {
        let mut arguments = self.arguments.lock();
        let old =
            Arc::make_mut(&mut arguments).get_mut(index).map(|it| std::mem::replace(it, value));
        // A tool's part of an object may call the driver when it is dropped.
        drop(arguments);
        drop(old);
    }
}

pub struct Signature {
    pub name: Arc<str>,
    /// `None` for each that the driver does not describe.
    pub parameters: Vec<Option<Parameter>>,
    groups: Vec<(Device, Groups)>,
}

/// What a kernel allows and needs on one device.
#[derive(Clone, Copy)]
pub struct Groups {
    pub most_items: u64,
    /// From `reqd_work_group_size`.
    pub required: Option<[u64; 3]>,
    /// Without that of its arguments.
    pub local_memory: u64,
}

#[derive(Clone)]
pub struct Parameter {
    pub passing: Passing,
    /// As in `global const float *in`.
    pub declaration: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// The size of a structure, or of a type with a name of the program's, is not known.
    Value {
        size: Option<u64>,
    },
    Global {
        is_const: bool,
    },
    Constant,
    Local,
    Image {
        kind: Option<u32>,
        is_read: bool,
        is_written: bool,
    },
    Pipe,
    Sampler,
}

impl Passing {
    pub fn only_reads(self) -> bool {
        matches!(
            self,
            Self::Global { is_const: true }
                | Self::Constant
                | Self::Image { is_written: false, .. }
        )
    }
}

impl Signature {
    /// Of a kernel that has no arguments yet, since those would count as its local memory.
    pub(crate) fn of(
        driver: Driver,
        kernel: clmux_kit::Kernel,
        name: Arc<str>,
        described: Option<&[Option<Parameter>]>,
        devices: impl Iterator<Item = Device>,
    ) -> Option<Self> {
        let count = driver.info::<u32>(kernel, CL_KERNEL_NUM_ARGS).ok()?;
        let groups = |device| {
            let subject = WorkGroupOf(kernel, device);
            let required =
                driver.info::<[usize; 3]>(subject, CL_KERNEL_COMPILE_WORK_GROUP_SIZE).ok();
            let groups = Groups {
                most_items: driver
                    .info::<usize>(subject, CL_KERNEL_WORK_GROUP_SIZE)
                    .ok()
                    .filter(|&size| size != 0)? as u64,
                required: required
                    .filter(|sizes| sizes[0] != 0)
                    .map(|sizes| sizes.map(|size| size as u64)),
                local_memory: driver.info(subject, CL_KERNEL_LOCAL_MEM_SIZE).unwrap_or(0),
            };
            Some((device, groups))
        };
        let parameters = match described {
            Some(parameters) if parameters.len() == count as usize => parameters.to_vec(),
            _ => Parameter::all_of(driver, kernel)?,
        };
        Some(Self { name, parameters, groups: devices.filter_map(groups).collect() })
    }

    pub fn groups_on(&self, device: Device) -> Option<Groups> {
        self.groups.iter().find(|entry| entry.0 == device).map(|entry| entry.1)
    }

    pub fn passing(&self, index: usize) -> Option<Passing> {
        Some(self.parameters.get(index)?.as_ref()?.passing)
    }

    /// ``argument 2, `int count` ``, where the kernel has been named already.
    pub fn short_argument(&self, index: usize) -> String {
        match self.parameters.get(index) {
            Some(Some(parameter)) => format!("argument {index}, `{}`", parameter.declaration),
            _ => format!("argument {index}"),
        }
    }

    /// ``argument 2 of scale, `int count`,``
    pub fn argument(&self, index: usize) -> String {
        match self.parameters.get(index) {
            Some(Some(parameter)) => {
                format!("argument {index} of {}, `{}`,", self.name, parameter.declaration)
            }
            _ => format!("argument {index} of {}", self.name),
        }
    }
}

impl Parameter {
    /// `None` for each that the driver does not describe.
    pub fn all_of(driver: Driver, kernel: clmux_kit::Kernel) -> Option<Vec<Option<Self>>> {
        let count = driver.info::<u32>(kernel, CL_KERNEL_NUM_ARGS).ok()?;
        Some((0..count).map(|index| Self::of(driver, ArgOf(kernel, index))).collect())
    }

    fn of(driver: Driver, argument: ArgOf) -> Option<Self> {
        let space = driver.info::<u32>(argument, CL_KERNEL_ARG_ADDRESS_QUALIFIER).ok()?;
        let access = driver.info::<u32>(argument, CL_KERNEL_ARG_ACCESS_QUALIFIER).ok()?;
        let qualifiers = driver.info::<u64>(argument, CL_KERNEL_ARG_TYPE_QUALIFIER).ok()?;
        let type_name = driver
            .info_text(argument, CL_KERNEL_ARG_TYPE_NAME)
            .ok()
            .filter(|name| !name.is_empty())?;
        let name = driver.info_text(argument, CL_KERNEL_ARG_NAME).unwrap_or_default();
        let is_const = qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        let image = |is_read, is_written| Passing::Image {
            kind: image_kind(&type_name),
            is_read,
            is_written,
        };
        let (passing, prefix) = match (space, access) {
            _ if qualifiers & u64::from(CL_KERNEL_ARG_TYPE_PIPE) != 0 => (Passing::Pipe, "pipe "),
            _ if type_name == "sampler_t" => (Passing::Sampler, ""),
            _ if type_name == "queue_t" => (Passing::Value { size: None }, ""),
            (_, CL_KERNEL_ARG_ACCESS_READ_ONLY) => (image(true, false), "read_only "),
            (_, CL_KERNEL_ARG_ACCESS_WRITE_ONLY) => (image(false, true), "write_only "),
            (_, CL_KERNEL_ARG_ACCESS_READ_WRITE) => (image(true, true), "read_write "),
            _ if image_kind(&type_name).is_some() => return None,
            (CL_KERNEL_ARG_ADDRESS_GLOBAL, _) if is_const => {
                (Passing::Global { is_const }, "global const ")
            }
            (CL_KERNEL_ARG_ADDRESS_GLOBAL, _) => (Passing::Global { is_const }, "global "),
            (CL_KERNEL_ARG_ADDRESS_CONSTANT, _) => (Passing::Constant, "constant "),
            (CL_KERNEL_ARG_ADDRESS_LOCAL, _) => (Passing::Local, "local "),
            (CL_KERNEL_ARG_ADDRESS_PRIVATE, _) => {
                (Passing::Value { size: size_of_type(&type_name) }, "")
            }
            _ => return None,
        };
        let declaration = match type_name.strip_suffix('*') {
            Some(target) => format!("{prefix}{} *{name}", target.trim_end()),
            None => format!("{prefix}{type_name} {name}"),
        };
        Some(Self { passing, declaration })
    }
}

fn image_kind(type_name: &str) -> Option<u32> {
    Some(match type_name {
        "image1d_t" => CL_MEM_OBJECT_IMAGE1D,
        "image1d_buffer_t" => CL_MEM_OBJECT_IMAGE1D_BUFFER,
        "image1d_array_t" => CL_MEM_OBJECT_IMAGE1D_ARRAY,
        "image2d_t" | "image2d_depth_t" => CL_MEM_OBJECT_IMAGE2D,
        "image2d_array_t" | "image2d_array_depth_t" => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        "image3d_t" => CL_MEM_OBJECT_IMAGE3D,
        _ => return None,
    })
}

/// For the scalars and vectors of OpenCL C.
fn size_of_type(name: &str) -> Option<u64> {
    let (scalar, width) =
        name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    let size = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    match width {
        "" => Some(size),
        "2" => Some(2 * size),
        "3" | "4" => Some(4 * size),
        "8" => Some(8 * size),
        "16" => Some(16 * size),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_languages_own_types_have_a_known_size() {
        let known = ["uchar", "half8", "float3", "ulong16"].map(size_of_type);
        assert_eq!(known, [1, 16, 16, 128].map(Some));
        assert_eq!(
            ["", "int32", "uint8_t", "real4", "struct int2", "float4x4"].map(size_of_type),
            [None; 6]
        );
    }
}
