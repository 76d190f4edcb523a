//! A command that is being timed.

use std::ops::Range;
use std::sync::Arc;

use clmux_dispatch::types::*;
use serde_json::{Value, json};

use crate::call::{Call, Word, handle};
use crate::driver::{Driver, Profile};
use crate::objects::Name;

/// It owns one reference to its event.
pub(crate) struct Command {
    driver: Driver,
    pub(super) event: u64,
    function: &'static str,
    pub(super) kernel: Option<Arc<str>>,
    bytes: Option<u64>,
    /// When the call that enqueued it ran.
    pub(super) enqueued: Range<u64>,
}

pub(super) enum Progress {
    Unfinished,
    Done(Profile),
    Failed,
    /// The driver will not say.
    Unknown,
}

impl Command {
    /// `shared` is the event that the program got, if it asked for one. `kernel` is given for a
    /// command that runs one, with its name if that is known.
    ///
    /// # Safety
    /// `call` has just enqueued a command, and made an event for it.
    pub(crate) unsafe fn hold(
        driver: Driver,
        call: &Call<'_>,
        shared: Option<u64>,
        kernel: Option<Option<Name>>,
    ) -> Option<Self> {
        let event = shared.unwrap_or(call.spare_event().word());
        // SAFETY: the event is alive, since the program has yet to be given it.
        let retain = || unsafe { (driver.0.clRetainEvent)(handle(event)) };
        if event == 0 || (shared.is_some() && retain() != CL_SUCCESS) {
            return None;
        }
        Some(Self {
            driver,
            event,
            function: call.function.name,
            kernel: kernel
                .map(|name| name.and_then(|name| name.label).unwrap_or_else(|| "(unnamed)".into())),
            bytes: call.argument("size"),
            enqueued: call.time.clone(),
        })
    }

    pub(super) fn progress(&self) -> Progress {
        let event = handle(self.event);
        // SAFETY: our reference keeps the event alive.
        unsafe {
            match self.driver.execution_status(event) {
                Some(CL_COMPLETE) => {
                    self.driver.profile(event).map_or(Progress::Unknown, Progress::Done)
                }
                Some(..0) => Progress::Failed,
                Some(_) => Progress::Unfinished,
                None => Progress::Unknown,
            }
        }
    }

    pub(super) fn name(&self) -> &str {
        self.kernel.as_deref().unwrap_or(self.function.trim_start_matches("clEnqueue"))
    }

    pub(super) fn category(&self) -> &'static str {
        const MOVES: [&str; 8] =
            ["Read", "Write", "Copy", "Memcpy", "Fill", "Map", "Unmap", "Migrate"];
        match self.kernel {
            Some(_) => "kernel",
            None if MOVES.iter().any(|word| self.function.contains(word)) => "transfer",
            None => "command",
        }
    }

    pub(super) fn details(&self) -> Value {
        let mut details = json!({"call": self.function});
        if let Some(bytes) = self.bytes {
            details["bytes"] = bytes.into();
        }
        details
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `hold` took.
        unsafe { (self.driver.0.clReleaseEvent)(handle(self.event)) };
    }
}
