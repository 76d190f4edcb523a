//! Taking turns at loading drivers.
//!
//! `std::sync::Once` will not do. A driver may call back on the thread that is loading it, and a
//! child may be forked while a thread that it does not inherit has the turn.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::{Mutex, PoisonError};

use clmux_dispatch::sync::AtomicRef;

use crate::os::{SavedErrno, uncancelled};

/// A lock that counts only in the process that made it.
struct Lock {
    process: u32,
    mutex: Mutex<()>,
}

static LOCK: AtomicRef<Lock> = AtomicRef::none();

thread_local! {
    /// It has no destructor, and so works however late in a thread's life it is used.
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, [`contained`], once no other thread has the turn; not at all if this one has it.
pub(crate) fn in_turn(work: impl FnOnce()) {
    // On Windows, even using a thread-local changes the last error.
    let _errno = SavedErrno::now();
    if HAS_TURN.replace(true) {
        return;
    }
    contained(|| {
        let _turn = own_lock().mutex.lock().unwrap_or_else(PoisonError::into_inner);
        work();
    });
    HAS_TURN.set(false);
}

/// Runs `work` to its end, so that the program sees neither a panic nor a change to `errno`.
pub(crate) fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = SavedErrno::now();
    uncancelled(|| panic::catch_unwind(AssertUnwindSafe(work)).ok())
}

fn own_lock() -> &'static Lock {
    let process = process::id();
    loop {
        match LOCK.get() {
            Some(lock) if lock.process == process => return lock,
            inherited => _ = LOCK.offer(inherited, Lock { process, mutex: Mutex::new(()) }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stays_inside_and_gives_the_turn_back() {
        let mut ran = Vec::new();
        in_turn(|| panic!("on purpose"));
        in_turn(|| {
            in_turn(|| ran.push("nested"));
            ran.push("next");
        });
        assert_eq!(ran, ["next"]);
    }
}
