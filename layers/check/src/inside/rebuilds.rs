//! Whether a program that is built again is sure to get the code that its source now gives.
//!
//! Intel's CPU runtime skips a build whose options are those of the last, though a header may have
//! changed. After a compilation, its build only links. Other drivers may do the same.

use clmux_check_protocol::{Reason, Rewritten};
use clmux_state::{Build, hash_of};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::model::Tracked;

/// By the numbers of the programs.
#[derive(Default)]
pub(super) struct Rebuilds(Mutex<FxHashMap<u64, Earlier>>);

#[derive(Default)]
struct Earlier {
    was_compiled: bool,
    /// By a hash of the options, that of the code. It is `None` if that is unknown, or has changed.
    codes: FxHashMap<u64, Option<u64>>,
}

impl Rebuilds {
    /// For a build or a compilation whose source gives `code`.
    pub(super) fn check(
        &self,
        program: &Tracked,
        own: &Build,
        is_build: bool,
        code: &Rewritten,
    ) -> Result<(), Reason> {
        let programs = self.0.lock();
        let Some(earlier) = programs.get(&program.number) else { return Ok(()) };
        let before = earlier.codes.get(&hash_of(&own.options));
        let has_changed = before.is_some_and(|&before| before != Some(hash_of(&code.source)));
        if has_changed || is_build && earlier.was_compiled { Err(Reason::Rebuilt) } else { Ok(()) }
    }

    /// The same, with no `code` if it has no checked copy.
    pub(super) fn note(
        &self,
        program: &Tracked,
        own: &Build,
        is_build: bool,
        code: Option<&Rewritten>,
    ) {
        let mut programs = self.0.lock();
        let earlier = programs.entry(program.number).or_default();
        earlier.was_compiled |= !is_build;
        earlier.codes.insert(hash_of(&own.options), code.map(|code| hash_of(&code.source)));
    }

    pub(super) fn forget(&self, program: &Tracked) {
        self.0.lock().remove(&program.number);
    }
}
