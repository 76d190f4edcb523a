//! What the steps of the examination share.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clmux_discovery::Settings;
use clmux_os::escaped;

use crate::child::Trials;
use crate::drivers::installed::Program;
use crate::prefix::Prefix;

/// What every step of the examination needs.
pub(crate) struct DoctorContext<'a> {
    pub(super) prefix: &'a Prefix,
    pub(super) settings: &'a Settings,
    /// The program whose settings those are.
    pub(super) program: &'a Program,
    /// Its file and the words that it sees, if one was named.
    #[cfg_attr(windows, allow(dead_code, reason = "only ELF files are looked into"))]
    pub(super) executed: Option<(PathBuf, Vec<OsString>)>,
    pub(super) trials: Trials<'a>,
}

/// While it lives, a terminal shows what is being tried: a driver that hangs takes long.
pub(crate) struct Progress;

impl Progress {
    pub(super) fn with(what: impl Display) -> Self {
        Self::show(&escaped(format_args!("trying {what:.60}...")));
        Self
    }

    fn show(line: &str) {
        if io::stderr().is_terminal() {
            eprint!("\r{line:70}\r");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        Self::show("");
    }
}
