//! Programs.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use clmux_kit::Retained;
use clmux_kit::cl::cl_int;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::kernel::Signature;

#[derive(Default)]
pub(crate) struct Program {
    /// How many kernels of it the program holds.
    pub(crate) kernels: AtomicU64,
    pub(crate) build: Mutex<Arc<Build>>,
}

/// The latest build.
#[derive(Default)]
pub(crate) struct Build {
    /// As the program gave them.
    pub(crate) options: Option<CString>,
    /// Whether the layer has asked for the kernels' argument names as well.
    pub(crate) is_altered: bool,
    /// The same source, built with the program's own options.
    pub(crate) unaltered: Mutex<Option<Arc<Retained<clmux_kit::Program>>>>,
    /// What that says to each query about an argument.
    pub(crate) argument_queries: Mutex<FxHashMap<u32, cl_int>>,
    pub(super) signatures: Mutex<FxHashMap<Arc<str>, Arc<Signature>>>,
}

impl Program {
    pub(crate) fn build(&self) -> Arc<Build> {
        self.build.lock().clone()
    }
}

impl Build {
    pub(crate) fn new(options: Option<CString>) -> Self {
        Self { options, ..Self::default() }
    }

    pub(crate) fn has_option(&self, start: &str) -> bool {
        let options = self.options.as_deref().unwrap_or_default().to_string_lossy();
        options.split_whitespace().any(|option| option.starts_with(start))
    }
}
