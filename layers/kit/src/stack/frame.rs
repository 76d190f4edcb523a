//! One function on a stack.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fmt, ptr};

use clmux_dispatch::sync::leak;
use clmux_os::escaped;
use rustc_hash::FxHashSet;

/// A function on a stack, and its place. Those of one line are equal, and comparing or copying
/// costs nothing.
///
/// As text it is `main (blur.c:41)`, or without debug information `main (blur+0x11c8)` or
/// `blur+0x11c8`.
#[derive(Clone, Copy)]
pub struct Frame(&'static Place);

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) function: Option<String>,
    pub(crate) line: Option<(PathBuf, u32)>,
    pub(crate) module: Option<PathBuf>,
    /// Zero where there is a line.
    pub(crate) offset: u64,
    pub(crate) is_users: bool,
}

static UNKNOWN: Place =
    Place { function: None, line: None, module: None, offset: 0, is_users: false };

impl Frame {
    pub(super) const UNKNOWN: Self = Self(&UNKNOWN);

    /// The function's name.
    pub fn function(self) -> Option<&'static str> {
        self.0.function.as_deref()
    }

    /// The source file and the line, where there is debug information.
    pub fn line(self) -> Option<(&'static Path, u32)> {
        self.0.line.as_ref().map(|(file, line)| (&**file, *line))
    }

    /// The program or the shared library. A script's function has none.
    pub fn module(self) -> Option<&'static Path> {
        self.0.module.as_deref()
    }

    /// The module and the offset that `addr2line` takes, where there is no line.
    pub fn offset(self) -> Option<(&'static Path, u64)> {
        self.module().filter(|_| self.0.line.is_none()).map(|module| (module, self.0.offset))
    }

    /// Whether it is the user's own code, and not that of a system header or an installed package.
    pub fn is_users(self) -> bool {
        self.0.is_users
    }

    pub(super) fn is_users_line(self) -> bool {
        self.0.is_users && self.0.line.is_some()
    }
}

/// The one copy of each place.
#[derive(Default)]
pub(super) struct Frames(FxHashSet<&'static Place>);

impl Frames {
    pub(super) fn of(&mut self, place: Place) -> Frame {
        let place = self.0.get(&place).copied().unwrap_or_else(|| leak(place));
        self.0.insert(place);
        Frame(place)
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Frame {}

impl Hash for Frame {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |path: &Path| escaped(path.file_name().unwrap_or_default().display());
        let place = match (self.line(), self.offset()) {
            (Some((file, line)), _) => format!("{}:{line}", name(file)),
            (_, Some((module, offset))) => format!("{}+{offset:#x}", name(module)),
            _ => "an unknown place".into(),
        };
        match self.function() {
            Some(function) => write!(f, "{} ({place})", escaped(function)),
            None => f.write_str(&place),
        }
    }
}
