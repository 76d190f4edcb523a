//! What the emitters know about OpenCL.

use std::collections::BTreeMap;
use std::fmt;

use syn::{Ident, ReturnType, Type};

pub struct Api {
    /// One function per slot of `cl_icd_dispatch`, in table order.
    pub functions: Vec<Function>,
    /// The extension functions that have no slot, which programs can only fetch by address.
    pub extensions: Vec<Extension>,
    /// The constants with a plain value: those of the core API first, each in header order.
    pub constants: Vec<Constant>,
}

impl Api {
    /// The constants that `value_of` takes. Of several names, the first in the headers wins.
    pub(crate) fn names_by_value(
        &self,
        value_of: impl Fn(&Constant) -> Option<i64>,
    ) -> BTreeMap<i64, &str> {
        let last_to_first = self.constants.iter().rev();
        last_to_first.filter_map(|constant| Some((value_of(constant)?, &*constant.name))).collect()
    }

    /// The functions that the library exports, each with its ELF symbol version.
    pub fn exports(&self) -> impl Iterator<Item = (&Function, Version)> {
        self.functions.iter().filter_map(|function| Some((function, function.export?)))
    }
}

pub struct Constant {
    pub name: String,
    pub type_name: String,
    pub value: Value,
}

impl Constant {
    /// Its value, if it is `CL_SUCCESS` or an error code.
    pub(crate) fn status(&self) -> Option<i64> {
        match self.value {
            Value::Number(code @ ..=0) if self.type_name == "cl_int" => Some(code),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Number(i64),
    /// A flag, written as `1 << n`.
    Bit(u32),
}

pub struct Function {
    pub name: Ident,
    pub slot: usize,
    pub params: Vec<Param>,
    pub output: ReturnType,
    pub returns: Returns,
    /// The OpenCL version that made it a core function; `None` for an extension.
    pub core_since: Option<Version>,
    /// The version of its ELF symbol; `None` if it is not exported.
    pub export: Option<Version>,
    pub routing: Routing,
}

impl Function {
    /// The parameter through which a function that returns a pointer reports its error.
    pub fn errcode_ret(&self) -> Option<&Param> {
        self.params.iter().find(|param| param.name == "errcode_ret")
    }
}

pub struct Extension {
    pub name: Ident,
    pub params: Vec<Param>,
    pub output: ReturnType,
    pub returns: Returns,
}

pub struct Param {
    pub name: Ident,
    pub ty: Type,
    pub width: Width,
}

/// How a value is passed, once aliases are resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Bits32,
    Bits64,
    /// A pointer or a `size_t`.
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Status,
    Pointer,
    Nothing,
}

/// What decides which driver gets a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    /// The first argument, with the error for a NULL one.
    Object { invalid: &'static str },
    /// The first event of the list in the first two arguments.
    EventList,
    /// The first argument, a platform; NULL means the default one.
    Platform,
    /// The platform among the context properties in the first argument.
    Properties,
    /// The function name in the first argument.
    Name,
    /// Nothing: the loader answers.
    Loader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
