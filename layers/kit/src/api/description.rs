//! The terms in which the generated tables describe a function. A `usize` is a parameter's place.

#![forbid(unsafe_code)]

use super::kind::Kind;
use crate::generated::params::Param;

/// No function has more parameters.
pub(crate) const MOST_PARAMS: usize = 16;

pub(crate) struct Description {
    pub(crate) name: &'static str,
    pub(crate) params: &'static [(&'static str, Meaning)],
    /// The names of `params` again, in a form that is quicker to search.
    pub(crate) keys: &'static [Param],
    pub(crate) gives: Gives,
    pub(crate) role: Role,
    pub(crate) can_create: bool,
    pub(crate) status: Option<usize>,
    /// Its length stands just before it.
    pub(crate) wait_list: Option<usize>,
    pub(crate) event: Option<usize>,
    pub(crate) blocking: Option<usize>,
    /// An output that stands between its room and the place for its length.
    pub(crate) answer: Option<usize>,
    pub(crate) revision: Option<Revision>,
}

impl Description {
    /// Whether it returns its status and needs no place lent for an output.
    pub(crate) const fn is_simple(&self) -> bool {
        matches!(self.gives, Gives::Status) && self.answer.is_none()
    }
}

/// The first version of a provisional extension in which a function has the signature that we know.
pub(crate) struct Revision {
    pub(crate) extension: &'static str,
    pub(crate) since: [u32; 3],
}

/// What a parameter holds.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// A size, a count or an index.
    Unsigned,
    /// A signed number.
    Signed,
    /// A `cl_bool`.
    Bool,
    /// One of the named constants.
    Enumerant,
    /// Bits that have no names.
    Bits,
    /// Any of these flags.
    Flags(&'static Names),
    /// An object.
    Handle(Kind),
    /// A function of the program's.
    Callback,
    /// A value that only the program or another API understands.
    Opaque,
    /// Host or shared memory, which the driver may touch after the call has returned.
    Memory(Access, Length),
    /// A C string.
    Text,
    /// Names and values, up to a name that is zero.
    Properties(Element),
    /// The description of a partition, up to a zero.
    Partition(Element),
    /// An array that the driver reads during the call.
    In(Element, Length),
    /// An array that the driver writes during the call.
    Out(Element, Length),
    /// `errcode_ret`
    Status,
}

/// What the driver does with [`Meaning::Memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
    /// The address only names the memory.
    Neither,
}

/// How many elements a pointer leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// Always this many.
    Fixed(usize),
    /// As many as the parameter at this place says.
    Param(usize),
    /// It follows from a region, an image's format or an earlier call.
    Implied,
}

/// What an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Element {
    Handle(Kind),
    Byte,
    I32,
    U32,
    U64,
    Size,
    Text,
    Address,
    ImageFormat,
    ImageDesc,
    BufferRegion,
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Gives {
    Status,
    Object(Kind),
    Address,
    Nothing,
}

impl Gives {
    pub(crate) const fn kind(self) -> Option<Kind> {
        if let Self::Object(kind) = self { Some(kind) } else { None }
    }
}

/// What a function does to a count of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It retains its first argument.
    Retain(Kind),
    /// It releases or frees the argument at this place.
    Release(Kind, usize),
    /// Neither.
    Other,
}

/// Constants, sorted by value.
pub struct Names(pub &'static [(i64, &'static str)]);

impl Names {
    /// The name of exactly this value.
    pub fn of(&self, value: i64) -> Option<&'static str> {
        let index = self.0.binary_search_by_key(&value, |&(value, _)| value).ok()?;
        Some(self.0[index].1)
    }
}
