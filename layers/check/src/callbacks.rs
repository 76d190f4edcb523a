//! The program's callbacks that are running, which `--sync` must not wait for.
//!
//! Drivers run them on the threads that run commands. So a launch may not begin before a callback
//! returns, which may have made that launch, or may be waiting for a lock of the thread that has.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clmux_kit::thread_number;
use parking_lot::Mutex;

/// A callback that has run for so long is taken to be waiting.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Callbacks {
    are_used: AtomicBool,
    /// The thread and the start of each, the oldest first.
    running: Mutex<Vec<(u32, Instant)>>,
}

impl Callbacks {
    pub(crate) fn note_use(&self) {
        self.are_used.store(true, Relaxed);
    }

    pub(crate) fn are_used(&self) -> bool {
        self.are_used.load(Relaxed)
    }

    /// One begins on this thread.
    pub(crate) fn enter(&self) {
        self.running.lock().push((thread_number(), Instant::now()));
    }

    pub(crate) fn leave(&self) {
        let (own, mut running) = (thread_number(), self.running.lock());
        if let Some(place) = running.iter().rposition(|&(thread, _)| thread == own) {
            running.remove(place);
        }
    }

    /// Whether one may go on only when this thread does.
    pub(crate) fn may_be_stuck(&self) -> bool {
        let own = thread_number();
        self.running
            .lock()
            .iter()
            .any(|&(thread, start)| thread == own || start.elapsed() > PATIENCE)
    }
}
