//! The layer's dispatch table.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::{RawFn, SLOTS, Slots};

use super::process::HOOKS;
use super::{pass, thunks};
use crate::api::description::Gives;
use crate::api::signature::{Receiver, Signature, Visitor, Words};
use crate::driver::Target;
use crate::driver::thread::Thread;
use crate::generated::functions::{ALL, Function};
use crate::generated::signatures::visit_all;
use crate::layer::hook;
use crate::os;

/// An entry for each function that the layer hooks, and NULL for the rest.
pub(super) fn table() -> Slots {
    let is_hooked = |function: Function| HOOKS[function as usize].load(Relaxed) != 0;
    let needs_thunks = Function::all().any(|function| function.is_fetched() && is_hooked(function));
    let mut table = Entries([None; SLOTS]);
    visit_all(&mut table);
    for (entry, function) in table.0.iter_mut().zip(Function::all()) {
        entry.take_if(|_| !(is_hooked(function) || needs_thunks && is_lookup(function)));
    }
    table.0
}

const fn is_lookup(function: Function) -> bool {
    use Function::*;
    matches!(function, clGetExtensionFunctionAddress | clGetExtensionFunctionAddressForPlatform)
}

struct Entries(Slots);

impl Visitor for Entries {
    fn slot<S: Signature, const FUNCTION: usize>(&mut self) {
        self.0[FUNCTION] = RawFn::new(S::entry::<Entry<FUNCTION>>());
    }

    fn extension<S: Signature, const FUNCTION: usize>(&mut self) {}
}

struct Entry<const FUNCTION: usize>;

impl<const FUNCTION: usize> Receiver for Entry<FUNCTION> {
    /// A call that is wanted only if it fails or gives an event goes straight to the driver.
    #[inline(always)]
    unsafe fn receive<const N: usize>(
        words: [u64; N],
        caller: usize,
        forward: impl FnOnce(*mut c_void) -> u64,
    ) -> u64 {
        let function = const { ALL[FUNCTION] };
        let event = const { ALL[FUNCTION].description().event };
        let is_simple = const {
            let description = ALL[FUNCTION].description();

            matches!(description.gives, Gives::Status) && description.answer.is_none()
        };
        let Some(target) = Target::beneath(function) else { unreachable!("it has a slot") };
        let thread = Thread::current();
        let record = thread.record.get();
        let hooks = HOOKS[FUNCTION].load(Relaxed);
        if is_simple
            && hooks & (hook::BEFORE | hook::INTERCEPT | hook::AFTER) == 0
            && thread.is_idle()
        {
            record.begin(function, &words, caller);
            let start = os::ticks();
            let result = forward(target.address());
            record.end();
            if result != 0 || event.is_some_and(|event| words[event] != 0) {
                // SAFETY: the driver has just given this result.
                unsafe { pass::afterwards(target, record, start, result) };
            }
            return result;
        }
        let mut all = Words::default();
        all[..N].copy_from_slice(&words);
        // SAFETY: the program is making this call, and a lookup's result is the driver's function.
        unsafe {
            let result = pass::through_hooks(thread, target, &all, caller);
            if is_lookup(function) { thunks::in_place_of(result, &words) } else { result }
        }
    }
}
