//! The layer's dispatch table.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::{RawFn, SLOTS, Slots};

use super::{pass, straight, thunks};
use crate::api::description::Role;
use crate::api::signature::{Receiver, Signature, Visitor, Words};
use crate::driver::Target;
use crate::driver::thread::Thread;
use crate::generated::functions::{ALL, Function};
use crate::generated::signatures::visit_all;
use crate::layer::{HOOKS, hook};
use crate::report::in_flight::Record;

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
        let description = const { ALL[FUNCTION].description() };
        let target = || Target::beneath(function).expect("it has a slot");
        let hooks = HOOKS[FUNCTION].load(Relaxed);
        // Of the calls that a layer screens, only releases are frequent enough to do it here.
        let is_release = const { matches!(ALL[FUNCTION].description().role, Role::Release(..)) };
        let by_other_ways = hook::AFTER | hook::COUNT | if is_release { 0 } else { hook::EARLY };
        let object = words.first().copied().unwrap_or(0);
        if const { ALL[FUNCTION].description().is_simple() }
            && hooks & by_other_ways == 0
            && let Some(record) = Record::own_if_free()
            && (!is_release
                || hooks & hook::EARLY == 0
                || straight::is_screened_out(hooks, function, object))
        {
            record.begin(function, &words, caller);
            let result = forward(target().address());
            record.end();
            if result != 0 || description.event.is_some_and(|event| record.argument(event) != 0) {
                // SAFETY: the driver has just given this result.
                unsafe { straight::afterwards(target(), record, result) };
            }
            return result;
        }
        let mut all = Words::default();
        all[..N].copy_from_slice(&words);
        // SAFETY: the program is making this call, and a lookup's result is the driver's function.
        unsafe {
            let result = match hooks & by_other_ways {
                0 if is_release => pass::through_hooks(Thread::current(), target(), &all, caller),
                _ => straight::or_through_hooks(target(), &all, caller),
            };
            if is_lookup(function) { thunks::in_place_of(result, &words) } else { result }
        }
    }
}
