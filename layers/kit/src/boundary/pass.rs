//! The way of a call through the layer.
//!
//! While the driver runs, no frame here holds a value to drop or catches a panic, unless the layer
//! intercepts the call. So a thread that is cancelled inside the driver unwinds as it would in C.

use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

use clmux_os::{SavedErrno, uncancelled};

use super::process::{Process, Restart};
use crate::api::description::Gives;
use crate::api::signature::Words;
use crate::call::Call;
use crate::driver::Target;
use crate::driver::outcome::Outcome;
use crate::driver::thread::Thread;
use crate::layer::{HOOKS, Verdict, hook};

/// Takes a call to each hook that wants it, and gives its result.
///
/// # Safety
/// The program is calling `target`'s function with `words`.
#[inline(never)]
pub(super) unsafe fn through_hooks(
    thread: &'static Thread,
    target: Target,
    words: &Words,
    caller: usize,
) -> u64 {
    let process = if thread.is_in_layer.get() { None } else { process_of(thread) };
    let Some(process @ &Process { layer: Some(layer), times_calls, .. }) = process else {
        // SAFETY: the program answers for its own arguments.
        return unsafe { target.invoke(words) };
    };
    let description = target.function.description();
    let hooks = HOOKS[target.function as usize].load(Relaxed);
    let is_timed = times_calls && hooks & hook::AFTER != 0 || process.records.counts_calls;
    // SAFETY: the call lasts until this function returns.
    let call = ManuallyDrop::new(unsafe { Call::new(thread, target, words, caller, is_timed) });

    if !thread.has_called_from(caller) && caller != 0 {
        note_module(thread, process, caller);
    }
    // A call from a callback leaves the record to the call that it is inside of.
    let record = Some(thread.record.get()).filter(|record| record.is_free());
    record.inspect(|record| {
        record.begin(target.function, &words[..description.params.len()], caller)
    });
    let decided = (hooks & hook::EARLY != 0).then(|| decide(thread, layer, hooks, &call));
    let outcome = decided.flatten().unwrap_or_else(|| call.pass_on());
    record.inspect(|record| record.end());
    let duration = call.time().end.saturating_sub(call.time().start);
    thread.counts.get().add(target.function, duration, outcome.failed(), call.is_blocking());

    let is_creation = description.event.is_none_or(|event| words[event] != 0);
    if hooks & hook::AFTER != 0
        || hooks & hook::AFTER_FAILURE != 0 && outcome.failed()
        || hooks & hook::AFTER_CREATION != 0 && is_creation
        || call.holds_anything()
    {
        after(thread, layer, &call, &outcome);
    }
    if description.gives == Gives::Status { outcome.status as u64 } else { outcome.pointer as u64 }
}

/// The process, once the thread has a record in it.
#[inline]
fn process_of(thread: &Thread) -> Option<&'static Process> {
    #[cold]
    fn first_call(thread: &Thread) -> Option<&'static Process> {
        thread.guarded(|| {
            let process = Process::current()?;

            let (record, counts) = process.records.for_this_thread(thread.number());
            thread.record.set(record);
            thread.counts.set(counts);
            Some(process)
        })?
    }
    if thread.record.get().is_none() { first_call(thread) } else { Process::last() }
}

/// Calls that go straight to the driver skip this: their module has nearly always made another.
#[cold]
fn note_module(thread: &Thread, process: &Process, caller: usize) {
    thread.guarded(|| {
        let span = process.records.module_at(caller);
        thread.module.set([span.start, span.len()]);
    });
}

/// The outcome of a call that the layer refuses or intercepts.
#[inline(never)]
fn decide(thread: &Thread, layer: &dyn Restart, hooks: u8, call: &Call) -> Option<Outcome> {
    call.errno.set(Some(SavedErrno::now()));
    let decided = uncancelled(|| {
        thread.contained(|| {
            let verdict =
                if hooks & hook::BEFORE != 0 { layer.before(call) } else { Verdict::Forward };
            match verdict {
                Verdict::Refuse(status) => Some(Outcome::status(status)),
                Verdict::Forward => (hooks & hook::INTERCEPT != 0)
                    .then(|| call.intercepted(|| layer.intercept(call))),
            }
        })
    });
    drop(call.errno.take());
    // After a panic, a call that has reached the driver is not made again.
    decided.unwrap_or_else(|| call.forwarded.get()).inspect(|outcome| call.write_status(outcome))
}

#[inline(never)]
pub(super) fn after(thread: &Thread, layer: &dyn Restart, call: &Call, outcome: &Outcome) {
    thread.guarded(|| {
        layer.after(call, outcome);
        if call.holds_anything() {
            call.clear();
        }
    });
}
