//! The twins of each of the program's kernels, which are given the same arguments.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_check_protocol::{Kernel, Reason};
use clmux_kit::args::Args;
use clmux_kit::{Call, Driver, Param, Twin};
use parking_lot::{Mutex, ReentrantMutex};
use rustc_hash::FxHashMap;

use super::checked::{Checked, Use};
use super::programs::Programs;
use crate::model::{Model, Tracked};

/// So many of a kernel's first launches watch groups.
pub(super) const WATCHED_LAUNCHES: u64 = 4;
/// The offset of a pointer that may lead into either of two allocations.
pub(super) const AMBIGUOUS: u64 = u64::MAX;

/// By the numbers of the program's own. Dropping one calls the driver.
#[derive(Default)]
pub(super) struct Kernels(Mutex<FxHashMap<u64, Result<Arc<Twins>, Reason>>>);

pub(super) struct Twins {
    pub(super) checked: Arc<Checked>,
    /// Within the table.
    pub(super) index: usize,
    /// As in [`Use::forms`]. A kernel with nothing to check has neither.
    pub(super) forms: [Option<Twin>; 2],
    /// How far each argument leads into shared virtual memory.
    pub(super) offsets: Vec<AtomicU64>,
    /// An argument could not be passed on.
    pub(super) is_behind: AtomicBool,
    /// Threads may launch one kernel at once, and each sets the hidden arguments first.
    pub(super) turn: ReentrantMutex<()>,
}

impl Kernels {
    pub(super) fn get(&self, kernel: &Tracked) -> Result<Arc<Twins>, Reason> {
        self.0.lock().get(&kernel.number).cloned().unwrap_or(Err(Reason::NoSource))
    }

    pub(super) fn forget(&self, kernel: &Tracked) {
        let _twins = self.0.lock().remove(&kernel.number);
    }

    /// For one that `call` has just made.
    pub(super) fn add(&self, call: &Call, kernel: &Tracked, model: &Model, programs: &Programs) {
        let twins = match (call.args(), &kernel.parent) {
            (Args::CloneKernel(args), _) => {
                let source = model.get(args.source_kernel).ok_or(Reason::NoSource);
                source.and_then(|source| self.get(&source)?.cloned())
            }
            (_, Some(program)) => {
                programs.get(program).and_then(|it| Twins::new(call.driver(), it, kernel))
            }
            _ => Err(Reason::NoSource),
        };
        self.0.lock().insert(kernel.number, twins.map(Arc::new));
    }

    /// For a call that has set an argument, or the like.
    pub(super) fn repeat(&self, call: &Call, model: &Model) {
        let kernel = call.first::<clmux_kit::Kernel>().and_then(|kernel| model.get(kernel));
        let Some(Ok(twins)) = kernel.map(|kernel| self.get(&kernel)) else { return };
        let (mut object, mut offset) = (None, 0);
        match call.args() {
            Args::SetKernelArg(args) if let Some(handle) = args.arg_value.handle() => {
                object = model.objects.at(handle.address()).map(|object| object.handle);
            }
            Args::SetKernelArgSVMPointer(args) => {
                let address = args.arg_value.address();
                offset = model.svm_at(address).map_or(0, |(_, offset)| offset);
                // It may be meant as the end of the allocation before.
                if offset == 0 && model.svm_at(address.wrapping_sub(1)).is_some() {
                    offset = AMBIGUOUS;
                }
            }
            _ => {}
        }
        if let Some(place) =
            call.number(Param::arg_index).and_then(|it| twins.offsets.get(it as usize))
        {
            place.store(offset, Relaxed);
        }
        if twins.forms.iter().flatten().any(|twin| twin.repeat(call, object).is_err()) {
            twins.is_behind.store(true, Relaxed);
        }
    }
}

impl Twins {
    fn new(driver: Driver, checked: Arc<Checked>, own: &Tracked) -> Result<Self, Reason> {
        let signature = &own.data.kernel().ok_or(Reason::NotBuilt)?.signature;
        let is_it = |it: &Kernel| {
            *it.name == *signature.name && it.parameters as usize == signature.parameters.len()
        };
        let kernels = &checked.recipe.rewritten.table.kernels;
        let index = kernels.iter().position(is_it).ok_or(Reason::NotBuilt)?;
        let (kernel, launches) = (&kernels[index], checked.uses[index].launches.load(Relaxed));
        let twin = |name: &str| {
            let name = CString::new(name).map_err(|_| Reason::NotBuilt)?;
            Twin::new(driver, *checked.program, &name).map_err(|_| Reason::NotBuilt)
        };
        let forms = [
            kernel.has_checks.then(|| twin(&kernel.name)).transpose()?,
            kernel
                .watching
                .as_deref()
                .filter(|_| launches < WATCHED_LAUNCHES)
                .map(twin)
                .transpose()?,
        ];
        let offsets = (0..kernel.parameters).map(|_| 0.into()).collect();
        Ok(Self {
            checked,
            index,
            forms,
            offsets,
            is_behind: false.into(),
            turn: Default::default(),
        })
    }

    fn cloned(&self) -> Result<Self, Reason> {
        let clone = |form: &Option<Twin>| {
            form.as_ref().map(Twin::cloned).transpose().map_err(|_| Reason::NotBuilt)
        };
        Ok(Self {
            checked: self.checked.clone(),
            index: self.index,
            forms: [clone(&self.forms[0])?, clone(&self.forms[1])?],
            offsets: self.offsets.iter().map(|offset| offset.load(Relaxed).into()).collect(),
            is_behind: self.is_behind.load(Relaxed).into(),
            turn: Default::default(),
        })
    }

    pub(super) fn kernel(&self) -> &Kernel {
        &self.checked.recipe.rewritten.table.kernels[self.index]
    }

    pub(super) fn used(&self) -> &Use {
        &self.checked.uses[self.index]
    }
}
