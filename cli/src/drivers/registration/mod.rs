//! Where a registration is stored.

#[cfg(windows)]
mod registry;
mod vendor_files;

#[cfg(windows)]
pub(crate) use registry::*;
#[cfg(unix)]
pub(crate) use vendor_files::*;
