//! What the parent of a trial asks, and how the answer is marked.

#![forbid(unsafe_code)]

use std::ffi::OsString;

use clmux_discovery::search::Source;
use serde::{Deserialize, Serialize};

use crate::drivers::installed::Program;

/// Begins the record with the answer. All other output is the driver's own.
pub(super) const MARK: &str = "clmux trial: ";

/// What a child is to do. Paths are `OsString`s, which pass through JSON whatever their bytes.
#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    Load { loader: OsString, library: OsString, purpose: Purpose },
    Discover { loader: OsString, program: Program },
    Kernel { loader: OsString },
    Kernels { loader: OsString, devices: Vec<String> },
    Layers { loader: OsString, libraries: Vec<OsString> },
    Identify { loader: OsString },
    CountPlatforms { loader: OsString },
    Compiler,
}

/// As much of a [`Source`] as decides what kinds of library are taken.
#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    Driver,
    Backend,
    BesideLoader,
    SystemPath,
}

impl Purpose {
    pub(super) fn of(source: &Source) -> Self {
        match source {
            source if source.admits_plain() => Self::Backend,
            Source::BesideLoader => Self::BesideLoader,
            Source::SystemPath => Self::SystemPath,
            _ => Self::Driver,
        }
    }

    pub(super) fn source(&self) -> Source {
        match self {
            Self::Driver => Source::Filenames,
            Self::Backend => Source::Backend,
            Self::BesideLoader => Source::BesideLoader,
            Self::SystemPath => Source::SystemPath,
        }
    }
}
