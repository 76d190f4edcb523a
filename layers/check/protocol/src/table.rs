//! What the numbers in a checked kernel's records stand for.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    pub kernels: Vec<Kernel>,
    /// The first has the number 1.
    pub sites: Vec<Site>,
    /// The names of declared variables. The first has the number [`crate::log::FIRST_VARIABLE`].
    pub variables: Vec<String>,
    /// Whether each write to a buffer is held against that buffer, so that guard zones add nothing.
    pub is_exact: bool,
    /// That holds only for a launch that can reach no other memory than its arguments', since the
    /// buffers are searched for pointers of unknown origin.
    pub searches: bool,
}

/// After the program's own parameters it has two more: the log, and [`crate::log::launch_words`].
#[derive(Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub parameters: u32,
    /// The index and the name of each parameter that is a pointer. The first is the object 1.
    pub pointers: Vec<(u32, String)>,
    /// How many it has once all calls are inlined.
    pub barriers: u32,
    /// Without any, the program's own kernel does as well.
    pub has_checks: bool,
    /// The name of a slower form, which also watches a few work-groups for races and barriers. Its
    /// last parameter is [`crate::log::shadow_size`] bytes of zeros.
    pub watching: Option<String>,
    /// Each parameter that the kernel adds to and never sets, with the number of such a site.
    pub sums: Vec<(u32, u32)>,
}

#[derive(Serialize, Deserialize)]
pub struct Site {
    pub action: Action,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Read,
    Write,
    /// Both, as by `+=` or by an atomic function.
    Update,
    Barrier,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Location {
    /// `None` for the source that the program passed.
    pub file: Option<String>,
    pub line: u32,
    /// The line, and another with carets, ready to print.
    pub excerpt: Vec<String>,
}

/// What the source shows with no need to run it.
#[derive(Serialize, Deserialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub function: String,
    pub message: String,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WarningKind {
    UnsetVariable,
    NanTest,
}
