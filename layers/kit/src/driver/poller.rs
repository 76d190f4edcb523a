//! A thread that polls for a program which may make no further call.

#![forbid(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::thread::spawn;

const INTERVAL: Duration = Duration::from_millis(5);
/// How long another thread waits for a round of polling, which a driver could hold up.
const PATIENCE: Duration = Duration::from_millis(500);

static IS_POLLING: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

/// A thread that lets go of a layer's events once their commands have ended.
///
/// A held event keeps its context alive, and on some drivers its buffers. A program that waits for
/// a destructor callback makes no call in which the layer could release it. A layer has one poller.
#[derive(Default)]
pub struct Poller(OnceLock<Option<Thread>>);

impl Poller {
    /// Has `round` called every few milliseconds while there is work, unless that has been done.
    pub fn start(
        &self,
        name: &str,
        has_work: impl Fn() -> bool + Send + 'static,
        round: impl Fn() + Send + 'static,
    ) {
        self.0.get_or_init(|| spawn(name, move || poll(has_work, round), stop).ok());
    }

    /// For when there is new work.
    #[inline]
    pub fn wake(&self) {
        if let Some(Some(thread)) = self.0.get() {
            thread.unpark();
        }
    }

    /// Waits for the end of a round that is under way on another thread.
    pub fn await_round(&self) {
        if let Some(Some(poller)) = self.0.get()
            && poller.id() != thread::current().id()
        {
            await_round();
        }
    }
}

fn poll(has_work: impl Fn() -> bool, round: impl Fn()) {
    let mut pause = INTERVAL;
    loop {
        if !has_work() {
            thread::park();
        }
        thread::sleep(pause);
        let start = Instant::now();
        IS_POLLING.store(true, SeqCst);
        if IS_STOPPED.load(SeqCst) {
            return IS_POLLING.store(false, SeqCst);
        }
        round();
        IS_POLLING.store(false, SeqCst);
        // A long backlog takes no more than a twentieth of a core.
        pause = (20 * start.elapsed()).clamp(INTERVAL, PATIENCE);
    }
}

extern "C" fn stop() {
    IS_STOPPED.store(true, SeqCst);
    await_round();
}

fn await_round() {
    let start = Instant::now();
    while IS_POLLING.load(SeqCst) && start.elapsed() < PATIENCE {
        thread::yield_now();
    }
}
