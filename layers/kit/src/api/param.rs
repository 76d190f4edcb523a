//! Finding an argument by its name.

#![forbid(unsafe_code)]

use std::fmt;

use crate::generated::functions::Function;
use crate::generated::params::{NAMES, Param};

impl Param {
    /// Its name in C.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The name of a parameter: a [`Param`], which the compiler checks, or a string.
pub trait ParamName {
    /// Its place among the parameters of `function`. A string that is no function's parameter
    /// makes this panic, since it can only be a mistake.
    fn place_in(&self, function: Function) -> Option<usize>;
}

impl ParamName for Param {
    #[inline]
    fn place_in(&self, function: Function) -> Option<usize> {
        function.param_names().iter().position(|param| param == self)
    }
}

impl<S: AsRef<str> + ?Sized> ParamName for &S {
    fn place_in(&self, function: Function) -> Option<usize> {
        let name = self.as_ref();
        let place = function.params().iter().position(|param| param.0 == name);
        let is_known = place.is_some() || NAMES.binary_search(&name).is_ok();
        assert!(is_known, "no OpenCL function has a parameter called {name:?}");
        place
    }
}
