//! What is known of one object, beyond the kit's facts.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::Object;

use crate::kinds::command_buffer::CommandBuffer;
use crate::kinds::kernel::Kernel;
use crate::kinds::memory::Memory;
use crate::kinds::program::Program;
use crate::kinds::queue::{Context, Queue};

/// One of the program's objects. `T` is the tool's own part of each.
pub type Tracked<T> = Arc<Object<Known<T>>>;

pub struct Known<T> {
    pub(crate) role: Role<T>,
    is_lent: AtomicBool,
    pub own: T,
}

/// Most objects are events, so the large ones are boxed.
pub(crate) enum Role<T> {
    Context(Context),
    Queue(Arc<Queue>),
    Memory(Box<Memory>),
    Program(Box<Program>),
    Kernel(Kernel<Tracked<T>>),
    CommandBuffer(Box<CommandBuffer<Tracked<T>>>),
    /// The tool does not want it described, or it cannot be.
    Other,
}

macro_rules! accessors {
    ($($name:ident: $role:ident($type:ty)),*) => {$(
        pub fn $name(&self) -> Option<&$type> {
            if let Role::$role(it) = &self.role { Some(it) } else { None }
        }
    )*};
}

impl<T> Known<T> {
    pub(crate) fn new(role: Role<T>, own: T) -> Self {
        Self { role, is_lent: false.into(), own }
    }

    accessors!(
        context: Context(Context),
        queue: Queue(Arc<Queue>),
        memory: Memory(Memory),
        program: Program(Program),
        kernel: Kernel(Kernel<Tracked<T>>),
        command_buffer: CommandBuffer(CommandBuffer<Tracked<T>>)
    );

    /// Whether a query or a callback has handed it to the program, which may then use it without a
    /// reference. An allocation is lent until the command that frees it can run.
    pub fn is_lent(&self) -> bool {
        self.is_lent.load(Relaxed)
    }

    pub fn lend(&self) {
        self.is_lent.store(true, Relaxed);
    }

    pub fn end_loan(&self) {
        self.is_lent.store(false, Relaxed);
    }
}

/// Whether the object was first seen in a retain, so that its references are not known.
pub fn is_adopted<T>(object: &Tracked<T>) -> bool {
    matches!(object.function.role(), clmux_kit::Role::Retain(_))
}

/// A queue that was made out of the layer's sight is taken to be.
pub fn is_in_order<T>(queue: &Tracked<T>) -> bool {
    queue.data.queue().is_none_or(|queue| queue.is_in_order())
}
