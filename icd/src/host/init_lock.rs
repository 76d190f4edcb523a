//! The lock under which drivers are loaded and woken.
//!
//! `Once` will not do. A driver may call back on the thread that is loading it, and a child may be
//! forked while a thread that it does not inherit holds the lock.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::{Mutex, PoisonError};

use clmux_dispatch::sync::AtomicRef;
use clmux_os::{SavedErrno, uncancelled};

/// A lock that counts only in the process that made it.
struct InitLock {
    process: u32,
    /// Not `parking_lot`'s, whose table of waiting threads a forked child would inherit.
    mutex: Mutex<()>,
    /// The parent's lock, which leak checkers would otherwise report as lost.
    _inherited: Option<&'static InitLock>,
}

static LOCK: AtomicRef<InitLock> = AtomicRef::none();

/// The kinds of work that are done under the lock. A layer that starts may need the order.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Loading = 1,
    Ordering = 2,
}

thread_local! {
    /// The stages that this thread is in. Having no destructor, it works however late it is used.
    static STAGES: Cell<u8> = const { Cell::new(0) };
}

/// Runs `work`, [`contained`] and under the lock; not at all if this thread is already in `stage`.
pub(crate) fn run(stage: Stage, work: impl FnOnce()) {
    // On Windows, even using a thread-local changes the last error.
    let _errno = SavedErrno::now();
    let outer = STAGES.get();
    if outer & stage as u8 != 0 {
        return;
    }
    STAGES.set(outer | stage as u8);
    contained(|| {
        let lock = || own_lock().mutex.lock().unwrap_or_else(PoisonError::into_inner);
        let _guard = (outer == 0).then(lock);
        work();
    });
    STAGES.set(outer);
}

/// Runs `work` to its end, so that the program sees neither a panic nor a change to `errno`.
pub(crate) fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = SavedErrno::now();
    uncancelled(|| panic::catch_unwind(AssertUnwindSafe(work)).ok())
}

fn own_lock() -> &'static InitLock {
    let process = process::id();
    loop {
        match LOCK.get() {
            Some(lock) if lock.process == process => return lock,
            inherited => {
                let lock = InitLock { process, mutex: Mutex::new(()), _inherited: inherited };
                LOCK.offer(inherited, lock);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stays_inside_and_frees_the_lock_and_only_another_stage_nests() {
        let mut ran = Vec::new();
        run(Stage::Loading, || panic!("on purpose"));
        run(Stage::Loading, || {
            run(Stage::Loading, || ran.push("nested"));
            run(Stage::Ordering, || ran.push("other"));
            ran.push("next");
        });
        assert_eq!(ran, ["other", "next"]);
    }
}
