//! Questions about a function.

#![forbid(unsafe_code)]

use clmux_dispatch::SLOTS;

use super::description::{Description, Gives, Meaning, Role};
use crate::generated::functions::{ALL, COUNT, DESCRIPTIONS, Function};
use crate::generated::params::Param;

impl Function {
    /// How many functions there are.
    pub const COUNT: usize = COUNT;

    /// Every function, in the order of `function as usize`.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        ALL.iter().copied()
    }

    /// Its name in C.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// The name and the meaning of each parameter.
    pub fn params(self) -> &'static [(&'static str, Meaning)] {
        self.description().params
    }

    /// What it returns.
    pub fn gives(self) -> Gives {
        self.description().gives
    }

    /// What it does to a count of references.
    pub fn role(self) -> Role {
        self.description().role
    }

    /// Whether it enqueues a command, with a wait list and an optional event.
    pub fn is_command(self) -> bool {
        self.description().wait_list.is_some()
    }

    /// Whether it has a `blocking_…` parameter.
    pub fn can_block(self) -> bool {
        self.description().blocking.is_some()
    }

    /// Whether it can give the program an object, as its result or through a pointer.
    pub fn can_create(self) -> bool {
        self.description().can_create
    }

    /// Whether it has no slot in the dispatch table, so that programs fetch it by address.
    pub fn is_fetched(self) -> bool {
        self as usize >= SLOTS
    }

    /// The name of each parameter, in the order of [`Self::params`].
    pub fn param_names(self) -> &'static [Param] {
        self.description().keys
    }

    pub(crate) const fn description(self) -> &'static Description {
        &DESCRIPTIONS[self as usize]
    }
}
