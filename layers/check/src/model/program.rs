//! Programs.

use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::kernel::{Parameter, Signature};

#[derive(Default)]
pub(crate) struct Program {
    /// How many kernels of it the program holds.
    pub(crate) kernels: AtomicU64,
    /// As the program gave it, until the last release.
    pub(crate) source: Mutex<Option<Arc<[u8]>>>,
    pub(crate) build: Mutex<Arc<Build>>,
}

/// The parameters of kernels, by the kernels' names.
pub(crate) type Descriptions = FxHashMap<String, Vec<Option<Parameter>>>;

/// The latest build.
#[derive(Default)]
pub(crate) struct Build {
    pub(crate) options: CString,
    /// From a build of the layer's own, where the driver does not describe the program's kernels.
    pub(crate) descriptions: OnceLock<Descriptions>,
    pub(super) signatures: Mutex<FxHashMap<Arc<str>, Arc<Signature>>>,
}

impl Program {
    pub(crate) fn build(&self) -> Arc<Build> {
        self.build.lock().clone()
    }
}

impl Build {
    pub(crate) fn new(options: CString) -> Self {
        Self { options, ..Self::default() }
    }

    pub(crate) fn has_option(&self, start: &str) -> bool {
        self.options.to_string_lossy().split_whitespace().any(|option| option.starts_with(start))
    }
}
