//! Standing in for a program. On macOS none can be given our loader, so this only waits.

#![allow(clippy::missing_safety_doc, reason = "the contract is that on Linux")]

use std::io;
use std::path::Path;
use std::process::{self, Child, Command, ExitStatus};

pub struct StandIn(Child);

impl StandIn {
    pub unsafe fn start<T>(
        command: &mut Command,
        _exec: fn(&mut Command) -> io::Result<T>,
    ) -> io::Result<Self> {
        command.spawn().map(Self)
    }

    pub fn leave_descriptors(&self, _kept: &[&Path]) {}

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait()
    }

    pub fn step_down(self) -> Option<ExitStatus> {
        None
    }
}

pub fn end_as(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}
