//! Between a call's words and its structure of typed arguments.

use std::marker::PhantomData;

use clmux_dispatch::types::CL_PROGRAM_BINARIES;

use super::handle::{Handle, Typed};
use super::plain::{Item, Plain, Readable};
use super::pointer::{Address, Callback, In, Out};
use super::terminated::{Properties, Text};
use crate::api::description::{Element, Length, MOST_PARAMS, Meaning};
use crate::api::signature::Words;
use crate::generated::functions::Function;

/// The arguments of one function: any structure of [`args`](crate::args).
///
/// # Safety
/// `pack` puts each argument of `FUNCTION` in its place.
pub unsafe trait Arguments<'a>: Copy {
    /// The function that takes them.
    const FUNCTION: Function;

    #[doc(hidden)]
    fn unpack(from: &Unpacker<'a>) -> Self;
    #[doc(hidden)]
    fn pack(self, into: &mut Packed);
}

/// The arguments of a call that safe code may make. Each array knows its length, and the kit
/// checks the counts against those. A callback, and a context's properties, must be NULL or the
/// program's own.
///
/// The calls that are left out release an object, map or allocate memory, set a kernel's argument,
/// or take host memory, untyped pointers or a callback that does more than report.
///
/// # Safety
/// With those checks, no values of its fields have a driver touch memory that they do not borrow.
#[diagnostic::on_unimplemented(
    message = "a call with `{Self}` is unsafe",
    note = "use a method of `Driver` or `Call` that owns or borrows what it passes, or else \
            `call_unchecked` or `forward_with_unchecked`"
)]
pub unsafe trait SafeArguments<'a>: Arguments<'a> {}

/// The words of a call, to be read as typed values.
#[allow(unreachable_pub, reason = "it is named in a public trait")]
pub struct Unpacker<'a> {
    pub(crate) function: Function,
    words: &'a [u64],
    is_accepted: bool,
}

impl<'a> Unpacker<'a> {
    /// # Safety
    /// `words` are the arguments of a call of `function` that lasts for `'a`, or have no pointer
    /// that is not NULL. If `is_accepted`, the driver has accepted them.
    pub(crate) unsafe fn new(function: Function, words: &'a [u64], is_accepted: bool) -> Self {
        Self { function, words, is_accepted }
    }

    pub(crate) fn get<T: Argument<'a>>(&self, place: usize) -> T {
        T::unpack(self, place)
    }

    pub(crate) fn word(&self, place: usize) -> u64 {
        self.words[place]
    }

    fn array<T: Readable>(&self, place: usize) -> In<'a, T> {
        let address = self.words[place] as usize;
        match self.function.params()[place].1 {
            // Only one type of sub-buffer is known to come with a region.
            Meaning::In(Element::BufferRegion, _) => In::doubtful(address, 1),
            Meaning::In(element, length) | Meaning::Out(element, length) => {
                // SAFETY: the description gives the length that the specification does, and the
                // pointers of an accepted call keep to it.
                let mut array =
                    unsafe { In::new(address, count(length, self.words), self.is_accepted) };
                if let Element::Handle(kind) = element {
                    array.kind = Some(kind);
                }
                array
            }
            _ => In::doubtful(address, usize::MAX),
        }
    }

    fn output<T: Item>(&self, place: usize) -> Out<'a, T> {
        // The driver writes through the pointers that the program has put in this room.
        let holds_pointers = self.function == Function::clGetProgramInfo
            && self.words[1] == CL_PROGRAM_BINARIES.into()
            && self.function.description().answer == Some(place);
        let array = self.array(place);
        // SAFETY: the program gave this much room for the call's output.
        unsafe { Out::new(array, if holds_pointers { 0 } else { array.len() }) }
    }
}

fn count(length: Length, words: &[u64]) -> usize {
    match length {
        Length::Fixed(count) => count,
        Length::Param(place) => words[place] as usize,
        Length::Implied => 0,
    }
}

/// Typed values, on their way back to words.
#[allow(unreachable_pub, reason = "it is named in a public trait")]
pub struct Packed {
    words: Words,
    lengths: [usize; MOST_PARAMS],
}

impl Packed {
    /// Panics if a count says that an array is longer than it is.
    pub(crate) fn words_of<'a, A: Arguments<'a>>(arguments: A) -> Words {
        let mut packed = Self { words: Words::default(), lengths: [0; MOST_PARAMS] };
        arguments.pack(&mut packed);
        for (place, &(name, meaning)) in A::FUNCTION.params().iter().enumerate() {
            if let Meaning::In(_, length) | Meaning::Out(_, length) = meaning {
                let fits = count(length, &packed.words) <= packed.lengths[place];
                assert!(fits || packed.words[place] == 0, "{name} is shorter than its count");
            }
        }
        packed.words
    }

    /// The same, and it panics if a callback or a context's properties are neither NULL nor those
    /// in `own`, the program's arguments to the same function.
    pub(crate) fn checked_words_of<'a, A: SafeArguments<'a>>(
        arguments: A,
        own: Option<&Words>,
    ) -> Words {
        let words = Self::words_of(arguments);
        for (place, &(name, meaning)) in A::FUNCTION.params().iter().enumerate() {
            let places = match meaning {
                // Its `user_data` comes next.
                Meaning::Callback => place..place + 2,
                Meaning::Properties(Element::Size) => place..place + 1,
                _ => continue,
            };
            let is_own = own.is_some_and(|own| own[places.clone()] == words[places]);
            assert!(
                words[place] == 0 || is_own,
                "{name} is neither NULL nor as the program gave it"
            );
        }
        words
    }

    pub(crate) fn put<'a>(&mut self, place: usize, argument: impl Argument<'a>) {
        (self.words[place], self.lengths[place]) = argument.pack();
    }
}

/// The type of a field of [`Arguments`].
pub(crate) trait Argument<'a> {
    fn unpack(from: &Unpacker<'a>, place: usize) -> Self;
    /// Its word, and the length of an array.
    fn pack(self) -> (u64, usize);
}

macro_rules! argument {
    ($([$($generics:tt)*] $name:ty: |$from:ident, $place:ident| $unpack:expr, |$it:ident| $pack:expr;)*) => {$(
        impl<'a, $($generics)*> Argument<'a> for $name {
            #[inline]
            fn unpack($from: &Unpacker<'a>, $place: usize) -> Self {
                $unpack
            }
            #[inline]
            fn pack(self) -> (u64, usize) {
                let $it = self;
                $pack
            }
        }
    )*};
}

argument! {
    [] i32: |from, place| from.word(place) as Self, |it| (it as u64, 0);
    [] u32: |from, place| from.word(place) as Self, |it| (it.into(), 0);
    [] u64: |from, place| from.word(place), |it| (it, 0);
    [] usize: |from, place| from.word(place) as Self, |it| (it as u64, 0);
    [] Address: |from, place| Self(from.get(place)), |it| it.0.pack();
    [] Callback: |from, place| Self(from.get(place)), |it| it.0.pack();
    [] Text<'a>: |from, place| Self(from.get(place), PhantomData), |it| it.0.pack();
    [T: Typed] T: |from, place| Handle::new(from.get(place), Some(T::KIND)).cast(), |it| it.into().address().pack();
    [T: Readable] In<'a, T>: |from, place| from.array(place), |it| (it.address().0 as u64, it.len());
    [T: Item] Out<'a, T>: |from, place| from.output(place), |it| (it.address().0 as u64, it.room);
    [T: Plain] Properties<'a, T>: |from, place| Self(from.array(place)), |it| it.0.pack();
}
