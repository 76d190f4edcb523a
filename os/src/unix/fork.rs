//! Keeping `fork` away from work that holds locks, whether ours or the dynamic linker's.
//!
//! The locks of `parking_lot` will not do for this: they queue their waiters in a table that a
//! child would inherit without the threads. Every wait here has a limit, so that a program whose
//! own locks are entangled with ours is delayed, and never hung.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_micros(50);

/// How many threads are inside [`without_fork`], and how many are about to fork.
static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_WORKING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and has a `fork` on another thread wait until it has ended.
pub fn without_fork<T>(work: impl FnOnce() -> T) -> T {
    let _outermost = (!IS_WORKING.replace(true)).then(Working::begin);
    work()
}

struct Working;

impl Working {
    fn begin() -> Self {
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        // Two threads may both get here, and the hooks may then run twice, which does no harm.
        if !IS_HOOKED.load(SeqCst) {
            // SAFETY: the hooks are plain functions, which the C library forgets if we are unloaded.
            unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
            IS_HOOKED.store(true, SeqCst);
        }
        WORKING.fetch_add(1, SeqCst);
        wait_until(|| {
            if FORKING.load(SeqCst) == 0 {
                return true;
            }
            WORKING.fetch_sub(1, SeqCst);
            thread::sleep(POLL_INTERVAL);
            WORKING.fetch_add(1, SeqCst);
            false
        });
        Self
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        WORKING.fetch_sub(1, SeqCst);
        IS_WORKING.set(false);
    }
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    wait_until(|| {
        let is_alone = WORKING.load(SeqCst) <= IS_WORKING.get().into();
        if !is_alone {
            thread::sleep(POLL_INTERVAL);
        }
        is_alone
    });
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKING.store(0, SeqCst);
    WORKING.store(IS_WORKING.get().into(), SeqCst);
}

/// Repeats `attempt` until it succeeds, or for as long as our patience lasts.
fn wait_until(attempt: impl Fn() -> bool) {
    let mut started = None;
    while !attempt() && started.get_or_insert_with(Instant::now).elapsed() < PATIENCE {}
}
