//! How a piece of memory has been used.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clmux_kit::Site;
use clmux_state::{KernelId, Signature};
use parking_lot::Mutex;

use super::mappings::Mappings;
use crate::order::{Command, History};
use crate::report::Caller;

/// The bytes that a buffer shares with its sub-buffers and with the images made from them.
#[derive(Default)]
pub(crate) struct Storage {
    /// How many commands of unknown effect had been enqueued when it was made.
    pub(crate) unknown_commands: u64,
    /// From the first byte that may have been written to the last.
    pub(crate) written: Mutex<Range<u64>>,
    /// The first call site that read it before that. Others would only repeat the warning.
    pub(crate) read_unwritten_at: OnceLock<Site>,
    pub(crate) mappings: Mutex<Mappings>,
    pub(crate) history: Mutex<History<Accessor>>,
    /// The command that is going to free it.
    pub(crate) freed_by: Mutex<Option<Arc<Command>>>,
}

impl Storage {
    pub(crate) fn note_written(&self, bytes: Range<u64>) {
        let mut written = self.written.lock();
        if written.is_empty() {
            *written = bytes;
        } else if !bytes.is_empty() {
            *written = written.start.min(bytes.start)..written.end.max(bytes.end);
        }
    }
}

/// The command that uses a piece of memory, as a report names it.
#[derive(Clone)]
pub(crate) struct Accessor {
    pub(crate) caller: Caller,
    pub(crate) kernel: Option<KernelId>,
    /// The number of its queue.
    pub(crate) queue: u64,
    /// The argument through which a kernel uses the memory.
    pub(crate) argument: Option<(Arc<Signature>, usize)>,
    /// The name of the object through which it uses the memory, by its kind and number.
    pub(crate) memory: (&'static str, u64),
}

impl Accessor {
    /// The kernel, or else the function.
    pub(crate) fn name(&self) -> &str {
        self.argument.as_ref().map_or(self.caller.function.name(), |it| &it.0.name)
    }

    /// `mem1`, or ``mem1 (argument 0, `global int *to`)``.
    pub(crate) fn operand(&self) -> String {
        let (prefix, number) = self.memory;
        match &self.argument {
            Some((kernel, index)) => {
                format!("{prefix}{number} ({})", kernel.short_argument(*index))
            }
            None => format!("{prefix}{number}"),
        }
    }
}
