//! The layer's own part of each object.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use clmux_kit::cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use clmux_kit::{Device, Object};

use super::device::Limits;
use super::kernel::Kernel;
use super::memory::Memory;
use super::program::Program;
use crate::order::Command;

pub(crate) type Tracked = Arc<Object<Data>>;

pub(crate) struct Data {
    pub(crate) role: Role,
    /// A query or a callback has handed it to the program, which may then use it without a reference.
    pub(crate) is_lent: AtomicBool,
}

pub(crate) enum Role {
    Context(Context),
    Queue(Queue),
    Memory(Memory),
    Program(Program),
    Kernel(Kernel<Tracked>),
    /// The event of this command.
    Event(Arc<Command>),
    /// Nothing is known of it beyond its handle.
    Other,
}

pub(crate) struct Context {
    pub(crate) devices: Vec<Arc<Limits>>,
    /// The device of its first queue.
    pub(super) first_used: OnceLock<Device>,
    pub(crate) uses_several_devices: AtomicBool,
}

pub(crate) struct Queue {
    pub(crate) device: Arc<Limits>,
    /// OpenCL 1.0 lets a program change them.
    pub(super) properties: AtomicU64,
}

impl Queue {
    pub(crate) fn properties(&self) -> u64 {
        self.properties.load(Relaxed)
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }
}

/// Whether the object was first seen in a retain, so that its references are not known.
pub(crate) fn is_adopted(object: &Tracked) -> bool {
    matches!(object.function.role(), clmux_kit::Role::Retain(_))
}

macro_rules! accessors {
    ($($name:ident: $role:ident($type:ty)),*) => {
        impl Data {$(
            pub(crate) fn $name(&self) -> Option<&$type> {
                if let Role::$role(it) = &self.role { Some(it) } else { None }
            }
        )*}
    };
}
accessors!(
    context: Context(Context),
    queue: Queue(Queue),
    memory: Memory(Memory),
    program: Program(Program),
    kernel: Kernel(Kernel<Tracked>),
    command: Event(Arc<Command>)
);

/// A queue that was made out of the layer's sight is taken to be.
pub(crate) fn is_in_order(queue: &Tracked) -> bool {
    queue.data.queue().is_none_or(Queue::is_in_order)
}
