//! The command buffers of `cl_khr_command_buffer`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::*;
use clmux_kit::{Array, Call, Function, Outcome, Param, Value};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

/// `O` is one of the program's objects.
pub struct CommandBuffer<O> {
    /// Those that it was made for.
    pub queues: Vec<O>,
    pub flags: u64,
    is_finalized: AtomicBool,
    was_enqueued: AtomicBool,
    sync_points: Mutex<FxHashSet<u32>>,
}

/// Whether `function` records a command in a command buffer.
pub fn records_command(function: Function) -> bool {
    function.is_fetched() && function.param_names().contains(&Param::sync_point)
}

pub(crate) fn changes_command_buffer(function: Function) -> bool {
    matches!(function, Function::clFinalizeCommandBufferKHR | Function::clEnqueueCommandBufferKHR)
        || records_command(function)
}

impl<O> CommandBuffer<O> {
    pub(crate) fn new(queues: Vec<O>, properties: &[[u64; 2]]) -> Self {
        let flags = properties.iter().find(|pair| pair[0] == CL_COMMAND_BUFFER_FLAGS_KHR);
        Self {
            queues,
            flags: flags.map_or(0, |pair| pair[1]),
            is_finalized: false.into(),
            was_enqueued: false.into(),
            sync_points: Mutex::default(),
        }
    }

    pub fn is_finalized(&self) -> bool {
        self.is_finalized.load(Relaxed)
    }

    pub fn was_enqueued(&self) -> bool {
        self.was_enqueued.load(Relaxed)
    }

    /// Whether the recording of one of its commands has given this.
    pub fn has_sync_point(&self, point: u32) -> bool {
        self.sync_points.lock().contains(&point)
    }

    /// For a call on it that has succeeded.
    pub(crate) fn note(&self, call: &Call, outcome: &Outcome) {
        match call.function() {
            Function::clFinalizeCommandBufferKHR => self.is_finalized.store(true, Relaxed),
            Function::clEnqueueCommandBufferKHR => self.was_enqueued.store(true, Relaxed),
            _ => {
                if let Some(Value::Out(Array::U32(point))) =
                    call.value(Param::sync_point, Some(outcome))
                {
                    self.sync_points.lock().extend(point.get(0));
                }
            }
        }
    }
}
