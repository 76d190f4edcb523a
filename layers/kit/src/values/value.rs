//! An argument of any function, for code that treats all functions alike.

#![forbid(unsafe_code)]

use super::arguments::Unpacker;
use super::handle::Handle;
use super::plain::{BufferRegion, ImageDesc, ImageFormat, Readable};
use super::pointer::{Address, In};
use super::terminated::{Properties, Text};
use crate::api::description::{Element, Meaning, Names};
use crate::api::kind::Kind;

/// An argument, by its [`Meaning`].
#[allow(missing_docs)]
pub enum Value<'a> {
    Unsigned(u64),
    Signed(i64),
    Bool(u32),
    Enumerant(u32),
    Bits(u64),
    Flags(&'static Names, u64),
    Handle(Kind, Handle),
    /// A pointer that is not followed: NULL, memory, a callback, a list of properties that cannot
    /// be read, or an output that has not been written.
    Address(Address),
    Text(Text<'a>),
    Properties(Vec<[u64; 2]>),
    Partition(Vec<u64>),
    /// What the driver reads.
    In(Array<'a>),
    /// What the driver has written.
    Out(Array<'a>),
}

/// An array, by its [`Element`].
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Array<'a> {
    Handles(Kind, In<'a, Handle>),
    Bytes(In<'a, u8>),
    I32(In<'a, i32>),
    U32(In<'a, u32>),
    U64(In<'a, u64>),
    Sizes(In<'a, usize>),
    Texts(In<'a, Text<'a>>),
    Addresses(In<'a, Address>),
    ImageFormats(In<'a, ImageFormat>),
    ImageDescs(In<'a, ImageDesc>),
    BufferRegions(In<'a, BufferRegion>),
}

impl<'a> Value<'a> {
    /// What `word` says by itself, with no pointer followed. A handle can be cast only if its call
    /// `is_live`.
    #[inline]
    pub(crate) fn shallow(meaning: Meaning, word: u64, is_live: bool) -> Self {
        match meaning {
            Meaning::Unsigned => Self::Unsigned(word),
            Meaning::Signed => Self::Signed(word.cast_signed()),
            Meaning::Bool => Self::Bool(word as u32),
            Meaning::Enumerant => Self::Enumerant(word as u32),
            Meaning::Bits => Self::Bits(word),
            Meaning::Flags(names) => Self::Flags(names, word),
            Meaning::Handle(kind) => {
                Self::Handle(kind, Handle::new(word as usize, is_live.then_some(kind)))
            }
            _ => Self::Address(Address(word as usize)),
        }
    }

    /// `written` bounds the length of an output, and is `None` if there is none yet.
    #[inline(always)]
    pub(crate) fn of(from: &Unpacker<'a>, place: usize, written: Option<usize>) -> Self {
        let (meaning, word) = (from.function.params()[place].1, from.word(place));
        let sizes = || from.get::<Properties<'a, usize>>(place);
        let followed = match meaning {
            _ if word == 0 => None,
            Meaning::Text => Some(Self::Text(from.get(place))),
            Meaning::Properties(Element::Size) => sizes().pairs().map(|pairs| {
                Self::Properties(pairs.iter().map(|pair| pair.map(|item| item as u64)).collect())
            }),
            Meaning::Partition(Element::Size) => sizes()
                .items()
                .map(|items| Self::Partition(items.iter().map(|&item| item as u64).collect())),
            Meaning::Properties(_) => {
                from.get::<Properties<'a, u64>>(place).pairs().map(Self::Properties)
            }
            Meaning::Partition(_) => {
                from.get::<Properties<'a, u64>>(place).items().map(Self::Partition)
            }
            Meaning::In(element, _) => Some(Self::In(array(from, place, element, usize::MAX))),
            Meaning::Out(element, _) => {
                written.map(|most| Self::Out(array(from, place, element, most)))
            }
            _ => None,
        };
        followed.unwrap_or_else(|| Self::shallow(meaning, word, true))
    }
}

fn array<'a>(from: &Unpacker<'a>, place: usize, element: Element, most: usize) -> Array<'a> {
    fn items<'a, T: Readable>(from: &Unpacker<'a>, place: usize, most: usize) -> In<'a, T> {
        from.get::<In<'a, T>>(place).take(most)
    }
    match element {
        Element::Handle(kind) => Array::Handles(kind, items(from, place, most)),
        Element::Byte => Array::Bytes(items(from, place, most)),
        Element::I32 => Array::I32(items(from, place, most)),
        Element::U32 => Array::U32(items(from, place, most)),
        Element::U64 => Array::U64(items(from, place, most)),
        Element::Size => Array::Sizes(items(from, place, most)),
        Element::Text => Array::Texts(items(from, place, most)),
        Element::Address => Array::Addresses(items(from, place, most)),
        Element::ImageFormat => Array::ImageFormats(items(from, place, most)),
        Element::ImageDesc => Array::ImageDescs(items(from, place, most)),
        Element::BufferRegion => Array::BufferRegions(items(from, place, most)),
    }
}
