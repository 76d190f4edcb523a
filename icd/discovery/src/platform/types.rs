//! Platforms and devices, as the loader knows them.

#![forbid(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::{fmt, ptr};

use clmux_dispatch::types::*;
use clmux_dispatch::{DriverTable, RawFn, Table};

use super::driver_name::DriverName;
use super::identity::DeviceIdentity;

/// An OpenCL object's address, as a plain value that threads may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(usize);

impl Handle {
    pub fn new(object: *mut c_void) -> Self {
        Self(object.expose_provenance())
    }

    pub fn as_ptr(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverKind {
    Icd1,
    Icd2,
    /// It gave us its table outright, as ANGLE's libGLESv2 does.
    TableLibrary,
    /// It exports the `cl*` functions, and its objects carry no table.
    Plain,
}

impl fmt::Display for DriverKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Icd1 => "ICD 1",
            Self::Icd2 => "ICD 2.0",
            Self::TableLibrary => "table library",
            Self::Plain => "plain library",
        })
    }
}

/// What a report says of a platform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlatformInfo {
    pub name: String,
    pub version: String,
    pub kind: DriverKind,
}

/// Where a platform stands before its devices count; a lower one goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence {
    /// Its driver's place in `CLMUX_DRIVERS`.
    pub rank: usize,
    /// False for the platforms from `OCL_ICD_FILENAMES`, which keep their order.
    pub sortable: bool,
}

#[derive(Clone, PartialEq)]
pub struct Platform {
    pub handle: Handle,
    pub driver: DriverName,
    pub about: PlatformInfo,
    /// Empty unless sorting or choosing needed them.
    pub devices: Vec<Device>,
    /// One for each of the devices; empty unless choosing needed them.
    pub identities: Vec<DeviceIdentity>,
    /// Whether it was asked for its devices.
    pub was_asked: bool,
    pub precedence: Precedence,
    /// Whether Windows lists its driver, in an order that follows the user's choice of GPU.
    pub(crate) is_ordered_by_system: bool,
    pub(crate) functions: Arc<Functions>,
    pub extensions: Extensions,
}

#[derive(PartialEq)]
pub(crate) enum Functions {
    /// Calls find them by the first word of an object.
    Registered(DriverTable),
    /// Those of a plain library, whose objects tell nothing.
    Plain(Box<Table>),
}

impl Functions {
    pub(crate) fn table(&self) -> &Table {
        match self {
            Self::Registered(registered) => registered.table(),
            Self::Plain(table) => table,
        }
    }

    pub(crate) fn withdraw(&self) {
        if let Self::Registered(registered) = self {
            registered.withdraw();
        }
    }
}

impl Platform {
    /// The driver's functions, with a stub for each that it lacks.
    pub fn table(&self) -> &Table {
        self.functions.table()
    }

    /// Makes its objects invalid, so that no call reaches the driver any more.
    pub fn withdraw(&self) {
        self.functions.withdraw();
    }
}

/// How a platform's extension functions are found.
#[derive(Clone, Default, PartialEq)]
pub struct Extensions {
    /// The ending of their names.
    pub(crate) suffix: String,
    /// The driver's `clGetExtensionFunctionAddress`.
    pub(crate) address_of: Option<RawFn>,
    /// Those of a table library that have neither a slot nor the suffix.
    pub(crate) patched: Vec<(&'static CStr, RawFn)>,
}

impl Extensions {
    pub fn patched(&self, name: &CStr) -> Option<RawFn> {
        self.patched.iter().find(|(known, _)| *known == name).map(|&(_, function)| function)
    }

    pub fn has_suffix_of(&self, name: &CStr) -> bool {
        name.to_bytes().ends_with(self.suffix.as_bytes())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub handle: Handle,
    pub device_type: cl_device_type,
    pub name: String,
}

impl Device {
    /// A device that claims to be both a CPU and a GPU is a simulator, and has no type at all.
    pub fn counts_as(&self, wanted: cl_device_type) -> bool {
        const BOTH: cl_device_type = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
        wanted == CL_DEVICE_TYPE_ALL
            || self.device_type & wanted != 0 && self.device_type & BOTH != BOTH
    }

    #[cfg(test)]
    pub(crate) fn example(address: usize, device_type: cl_device_type, name: &str) -> Self {
        Self { handle: Handle(address), device_type, name: name.into() }
    }
}
