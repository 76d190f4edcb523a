//! The queues that the program holds, which alone are safe to flush.

use std::collections::BTreeMap;

use clmux_kit::args::Flush;
use clmux_kit::{Context, Driver, Queue};
use parking_lot::Mutex;

/// Each with its context and the program's count of references.
#[derive(Default)]
pub(super) struct Queues(Mutex<BTreeMap<Queue, (Context, usize)>>);

impl Queues {
    /// Asking for the default queue again gives the same one.
    pub(super) fn created(&self, queue: Queue, context: Context) {
        self.0.lock().entry(queue).or_insert((context, 0)).1 += 1;
    }

    pub(super) fn retained(&self, queue: Queue) {
        self.0.lock().entry(queue).and_modify(|(_, count)| *count += 1);
    }

    /// It must come before the driver's turn, which also flushes the queue.
    pub(super) fn releasing(&self, queue: Queue) {
        let mut queues = self.0.lock();
        queues.entry(queue).and_modify(|(_, count)| *count -= 1);
        if queues.get(&queue).is_some_and(|&(_, count)| count == 0) {
            queues.remove(&queue);
        }
    }

    pub(super) fn flush(&self, driver: Driver, is_wanted: impl Fn(Queue, Context) -> bool) {
        // Under the lock no release can come between. A retain never calls back into the program.
        let queues = self.0.lock();
        let wanted = queues.iter().filter(|&(&queue, &(context, _))| is_wanted(queue, context));
        let held: Vec<_> = wanted.filter_map(|(&queue, _)| driver.retain(queue).ok()).collect();
        drop(queues);
        for queue in held {
            driver.call(Flush { command_queue: *queue });
        }
    }
}
