//! The queues on which profiling is on.

use std::sync::Arc;

use clmux_kit::cl::*;
use clmux_kit::{CommandBuffer, Device, Queue};
use rustc_hash::FxHashMap;

use super::placement::{Clock, Tracks};

pub(super) const PROFILING: cl_command_queue_properties = CL_QUEUE_PROFILING_ENABLE;

pub(super) struct TimedQueue {
    /// It has the properties that the program asked for.
    pub(super) known: Arc<clmux_state::Queue>,
    /// The name of its tracks.
    pub(super) title: String,
    pub(super) tracks: Tracks,
    /// The program has let go of it. Its events may live on, so it is kept until its address is
    /// used again.
    pub(super) is_released: bool,
}

#[derive(Default)]
pub(super) struct Queues {
    pub(super) timed: FxHashMap<Queue, TimedQueue>,
    pub(super) clocks: FxHashMap<Device, Clock>,
    /// The queues that each command buffer was made for.
    pub(super) recorded_for: FxHashMap<CommandBuffer, Vec<Queue>>,
}

impl Queues {
    /// A child goes on hiding the profiling of the queues that it inherits.
    pub(super) fn for_child(&self) -> Self {
        let inherit = |(&handle, queue): (&Queue, &TimedQueue)| {
            let (known, title) = (queue.known.clone(), queue.title.clone());
            (handle, TimedQueue { known, title, tracks: Tracks::default(), ..*queue })
        };
        Self {
            timed: self.timed.iter().map(inherit).collect(),
            recorded_for: self.recorded_for.clone(),
            ..Self::default()
        }
    }

    /// Whether commands on `queue`, which the program is about to use, can be timed.
    pub(super) fn is_timed(&mut self, queue: Queue) -> bool {
        self.device_if_timed(queue).is_some()
    }

    #[inline]
    pub(super) fn device_if_timed(&mut self, queue: Queue) -> Option<Device> {
        let timed = self.timed.get(&queue)?;
        if !timed.is_released {
            return Some(timed.known.device.device);
        }
        // This is another queue at the same address, made by a function that we do not know.
        self.timed.remove(&queue);
        None
    }

    /// The queue, if the program did not ask for its profiling.
    pub(super) fn with_hidden_profiling(&self, queue: Queue) -> Option<&TimedQueue> {
        self.timed.get(&queue).filter(|queue| !queue.known.has(PROFILING))
    }

    pub(super) fn is_in_order(&self, queue: Queue) -> bool {
        self.timed.get(&queue).is_some_and(|queue| queue.known.is_in_order())
    }
}
