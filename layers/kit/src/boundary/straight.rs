//! The calls that go straight to the driver, and enter the layer only if they fail or give an event.

use std::sync::atomic::Ordering::Relaxed;

use clmux_os::SavedErrno;

use super::pass;
use super::process::Process;
use crate::api::description::Meaning;
use crate::api::signature::Words;
use crate::call::Call;
use crate::driver::Target;
use crate::driver::outcome::outcome_of;
use crate::driver::thread::Thread;
use crate::generated::functions::Function;
use crate::layer::{HOOKS, hook};
use crate::os;
use crate::report::in_flight::Record;
use crate::values::handle::Handle;

/// Whether a call on `object` can do without the hooks that come before the driver's turn.
#[inline(always)]
pub(super) fn is_screened_out(hooks: u8, function: Function, object: u64) -> bool {
    #[inline(never)]
    fn is_of_no_concern(function: Function, object: Handle) -> bool {
        let Some(layer) = Process::last().and_then(|process| process.layer) else { return true };
        let (thread, _errno) = (Thread::current(), SavedErrno::now());
        thread.is_in_layer.get()
            || thread.contained(|| layer.concerns(function, object)) != Some(true)
    }
    let kind = || match function.params() {
        [(_, Meaning::Handle(kind)), ..] => Some(*kind),
        _ => None,
    };
    hooks & hook::SCREEN != 0 && is_of_no_concern(function, Handle::new(object as usize, kind()))
}

/// Makes any call of the program's: straight and counted if it can be, or else through the hooks.
///
/// # Safety
/// The program is calling `target`'s function with `words`.
#[inline(never)]
pub(super) unsafe fn or_through_hooks(target: Target, words: &Words, caller: usize) -> u64 {
    let (thread, function) = (Thread::current(), target.function);
    let (hooks, description) = (HOOKS[function as usize].load(Relaxed), function.description());
    let is_straight = hooks & hook::AFTER == 0
        && description.is_simple()
        && thread.is_idle()
        && (hooks & hook::EARLY == 0 || is_screened_out(hooks, function, words[0]));
    if !is_straight {
        // SAFETY: the program is making this call.
        return unsafe { pass::through_hooks(thread, target, words, caller) };
    }
    let record = thread.record.get();
    record.begin(function, &words[..description.params.len()], caller);
    let start = os::now();
    // SAFETY: the program answers for its own arguments.
    let result = unsafe { target.invoke(words) };
    let is_blocking = description.blocking.is_some_and(|place| words[place] != 0);
    thread.counts.get().add(function, os::now().saturating_sub(start), result != 0, is_blocking);
    record.end();
    if result != 0 || description.event.is_some_and(|event| words[event] != 0) {
        // SAFETY: the driver has just given this result.
        unsafe { afterwards(target, record, result) };
    }
    result
}

/// Takes a call that went straight to the driver to [`Layer::after`](crate::Layer::after).
///
/// # Safety
/// `target` has just given `result` for the arguments that `record` holds.
#[cold]
#[inline(never)]
pub(super) unsafe fn afterwards(target: Target, record: Record, result: u64) {
    let Some(layer) = Process::last().and_then(|process| process.layer) else { return };
    let thread = Thread::current();
    if thread.is_in_layer.get() {
        return;
    }
    let (words, caller) = record.arguments();
    // SAFETY: the program's call has not returned yet.
    let (call, outcome) = unsafe {
        (Call::new(thread, target, &words, caller, false), outcome_of(target, &words, result))
    };
    call.is_accepted.set(!outcome.failed());
    if outcome.failed() {
        call.time_from(record.start());
    }
    let wanted = if outcome.failed() { hook::AFTER_FAILURE } else { hook::AFTER_CREATION };
    if HOOKS[target.function as usize].load(Relaxed) & wanted != 0 {
        pass::after(thread, layer, &call, &outcome);
    }
}
