//! A thread that polls for a program which may make no further call.
//!
//! A held event keeps its context alive, and on some drivers its buffers. So this starts once the
//! program sets a destructor callback, or lets go of a queue that has unfinished commands.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use super::timer::Timer;

const INTERVAL: Duration = Duration::from_millis(5);
/// How long another thread waits for a round of polling, which a driver could hold up.
const PATIENCE: Duration = Duration::from_millis(500);

static IS_POLLING: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

impl Timer {
    pub(super) fn start_poller(&'static self) {
        self.poller
            .get_or_init(|| clmux_kit::spawn("clmux trace", || self.poll_for_ever(), stop).ok());
    }

    /// For when the backlog has grown.
    pub(super) fn wake_poller(&self) {
        if let Some(Some(poller)) = self.poller.get() {
            poller.unpark();
        }
    }

    /// Lets go of every finished command's event, before a call whose result depends on that.
    pub(super) fn settle(&self) {
        self.sweep();
        if self.poller.get().is_some_and(|poller| {
            poller.as_ref().is_some_and(|it| it.id() != thread::current().id())
        }) {
            await_round();
        }
    }

    fn poll_for_ever(&self) {
        let mut pause = INTERVAL;
        loop {
            if self.backlog.lock().is_empty() {
                thread::park();
            }
            thread::sleep(pause);
            let start = Instant::now();
            IS_POLLING.store(true, SeqCst);
            if IS_STOPPED.load(SeqCst) {
                return IS_POLLING.store(false, SeqCst);
            }
            self.sweep();
            IS_POLLING.store(false, SeqCst);
            // A long backlog takes no more than a twentieth of a core.
            pause = (20 * start.elapsed()).clamp(INTERVAL, PATIENCE);
        }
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
