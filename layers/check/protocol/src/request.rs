//! Asking for a source to be rewritten.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::options::Options;
use crate::probe::{Macros, Probe};
use crate::table::{Table, Warning};

/// It has the path of the command's socket.
pub const VARIABLE: &str = "CLMUX_CHECK_REWRITER";

/// A checked source builds to this one kernel if the driver has a macro that it was taken to lack.
pub const UNLIKE: &str = "clmux_unlike";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub source: Vec<u8>,
    pub options: Options,
    /// The program's current folder.
    pub folder: OsString,
    pub checks: Checks,
    pub habits: Habits,
    /// What is known of the driver's own.
    pub macros: Macros,
    /// Whether to ask about each macro that the source tests, and not only the likely ones.
    pub is_thorough: bool,
}

/// What the checked kernels look for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Checks {
    pub bounds: bool,
    pub alignment: bool,
    pub races: bool,
    pub barriers: bool,
    pub nan: bool,
}

/// What the checked kernels must allow for on a device.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Habits {
    /// It takes a scalar at any address, so such an access is reported and then made.
    pub takes_misaligned: bool,
    /// Its compiler needs the test of a loop around a barrier to be short.
    pub needs_plain_loops: bool,
    /// Its compiler inlines every function, and is slow at that.
    pub inlines_slowly: bool,
    /// A group ends with its last work-item, though others wait at a barrier.
    pub ends_with_last_item: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// Only the driver can answer this. Ask again with its answers.
    Ask(Probe),
    Done {
        rewritten: Result<Rewritten, Reason>,
        warnings: Vec<Warning>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Rewritten {
    /// It includes nothing, and needs none of the program's macros.
    pub source: String,
    pub table: Table,
}

/// Why a launch is not checked inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    NoCommand,
    NoClang,
    NoSource,
    Linked,
    Rebuilt,
    UnlikeDevices,
    Options,
    Reordered,
    Macros,
    Unparsed,
    TooLarge,
    Variables,
    Construct,
    Loop,
    NotBuilt,
    Argument,
    Refused,
    Indirect,
    TooManyInFlight,
}

impl Reason {
    /// It follows `since`.
    pub fn text(self) -> &'static str {
        match self {
            Self::NoCommand => "that needs `clmux check` as the program's parent, on Unix",
            Self::NoClang => "clang is not installed",
            Self::NoSource => "the program came from a binary or from SPIR-V",
            Self::Linked => "the program was linked from several parts, or has embedded headers",
            Self::Rebuilt => {
                "the program was built again, and the driver may have kept its old code"
            }
            Self::UnlikeDevices => "the program was built for unlike devices at once",
            Self::Options => "drivers differ in how they read the program's build options",
            Self::Reordered => "fast-math options would let the checks change the results",
            Self::Macros => "the source depends on what only the driver's preprocessor knows",
            Self::Unparsed => "clang cannot read the source",
            Self::TooLarge => {
                "the source takes clang over 10 seconds or 2 GB, or has too many accesses"
            }
            Self::Variables => "the program has global variables",
            Self::Construct => "the source has a construct that cannot be rewritten",
            Self::Loop => "this driver may miscompile a checked loop around a barrier",
            Self::NotBuilt => "the driver cannot build the checked source",
            Self::Argument => "an argument is an object that the checker does not know",
            Self::Refused => "the checked kernel may need more than the device has",
            Self::Indirect => "the kernel runs from a command buffer",
            Self::TooManyInFlight => "too many launches or queues were in use at once",
        }
    }
}
