//! The generator's side of the kit's descriptions. A `&str` names a kind of object or a set of
//! flags, and a `usize` is a parameter's place.

use crate::model::Param;

pub(crate) struct Call<'a> {
    pub(crate) name: String,
    pub(crate) params: &'a [Param],
    /// One for each parameter.
    pub(crate) meanings: Vec<Meaning>,
    pub(crate) gives: Gives,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    Unsigned,
    Signed,
    Bool,
    Enumerant,
    Bits,
    Flags(&'static str),
    Handle(&'static str),
    Callback,
    Opaque,
    Memory(Access, Length),
    Text,
    Properties(Element),
    Partition(Element),
    In(Element, Length),
    Out(Element, Length),
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    ReadWrite,
    Neither,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    Fixed(usize),
    Param(usize),
    Implied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Handle(&'static str),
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

#[derive(Clone, Copy)]
pub(crate) enum Gives {
    Status,
    Object(&'static str),
    Address,
    Nothing,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Retain(&'static str),
    Release(&'static str, usize),
    Other,
}
