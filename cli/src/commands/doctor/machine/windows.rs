//! How drivers get onto the machine: by their makers' installers, not by packages.

use std::path::Path;

use super::KnownDriver;
use crate::os::files_named;
use crate::remedy::Remedy;

/// The stems of the DLLs that installers and SDKs put into System32 or on `PATH`.
const DRIVERS: &[&str] = if usize::BITS == 64 {
    &["nvopencl64", "amdocl64", "intelocl64", "pocl"]
} else {
    &["nvopencl32", "amdocl", "intelocl32", "pocl"]
};

pub(crate) fn known_drivers() -> Vec<KnownDriver> {
    let found = DRIVERS.iter().filter_map(|name| {
        let library = files_named(&Path::new(name).with_extension("dll")).into_iter().next()?;
        Some(KnownDriver { name, libraries: vec![library] })
    });
    found.collect()
}

/// How to get a driver for this machine.
pub(crate) fn install_a_driver() -> Remedy {
    Remedy::new("install the graphics driver from the GPU's maker, or Intel's CPU runtime", None)
}

/// No file has a package, so this and the next two have no answer.
pub(crate) fn reinstall(_package: &str) -> Option<String> {
    None
}

pub(crate) fn update(_package: &str) -> Option<String> {
    None
}

pub(crate) fn find_package(_library: &str) -> Option<String> {
    None
}

/// The value of `RUSTICL_ENABLE` that suits any machine. Mesa's GPU drivers need Linux's.
pub(crate) fn rusticl_drivers() -> String {
    "llvmpipe".into()
}
