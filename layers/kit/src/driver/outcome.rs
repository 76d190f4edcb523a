//! How a call ended.

use std::cell::Cell;
use std::ptr;

use clmux_dispatch::types::*;

use super::beneath::Target;
use crate::api::description::{Element, Gives, Meaning};
use crate::api::kind::Kind;
use crate::api::signature::Words;
use crate::values::handle::{Event, Handle, Typed};
use crate::values::pointer::Address;

/// How a call ended.
///
/// ```
/// # use clmux_kit::{Call, Outcome, names};
/// fn after(call: &Call, outcome: &Outcome) {
///     if let Err(status) = outcome.result() {
///         eprintln!("{} gave {}", call.function().name(), names::status(status));
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// What it returned as its status, or gave through `errcode_ret`, even if that was NULL.
    pub status: cl_int,
    /// The object or address that it returned.
    pub(crate) pointer: usize,
    /// That of the object.
    pub(crate) kind: Option<Kind>,
    pub(crate) event: Event,
    pub(crate) length: usize,
    /// An allocator that has no status returned NULL.
    lacks_memory: bool,
}

impl Outcome {
    /// The end of a call that gives this status and no object.
    pub const fn status(status: cl_int) -> Self {
        Self { status, pointer: 0, kind: None, event: Event::NULL, length: 0, lacks_memory: false }
    }

    /// Whether the call failed.
    #[inline]
    pub fn failed(&self) -> bool {
        self.status != CL_SUCCESS || self.lacks_memory
    }

    /// The status, as a `Result`.
    #[inline]
    pub fn result(&self) -> Result<(), cl_int> {
        if self.failed() { Err(self.status) } else { Ok(()) }
    }

    /// The object that the call made, or its error.
    pub fn object<T: Typed>(&self) -> Result<T, cl_int> {
        self.result().map(|()| self.handle().cast())
    }

    /// The handle that the call returned, whatever its status: a link that fails may give one.
    pub fn handle(&self) -> Handle {
        Handle::new(self.pointer, self.kind)
    }

    /// The address that a map or an allocation returned.
    pub fn address(&self) -> Address {
        Address(self.pointer)
    }

    /// The new command's event, if the program or [`Call::request_event`](crate::Call::request_event)
    /// asked for one.
    pub fn event(&self) -> Option<Event> {
        Some(self.event).filter(|event| !event.is_null())
    }

    /// How long the whole answer to a query or a listing is, in its own units.
    pub fn length(&self) -> usize {
        self.length
    }
}

/// Places for the outputs that a layer needs and the program may not have asked for. None is lent
/// where a NULL is an error, so the driver's verdict stays the same.
#[derive(Default)]
pub(crate) struct Spare {
    status: Cell<cl_int>,
    length: Cell<usize>,
    pub(crate) event: Cell<Event>,
    pub(crate) wants_event: Cell<bool>,
}

impl Spare {
    /// # Safety
    /// As for [`Target::invoke`].
    #[inline]
    pub(crate) unsafe fn invoke(&self, target: Target, mut words: Words) -> Outcome {
        fn lend<T>(word: &mut u64, spare: &Cell<T>) {
            if *word == 0 {
                *word = spare.as_ptr().expose_provenance() as u64;
            }
        }
        let description = target.function.description();
        if let Some(place) = description.status {
            lend(&mut words[place], &self.status);
        }
        if let Some(place) = description.answer.filter(|&place| words[place] != 0) {
            lend(&mut words[place + 1], &self.length);
        }
        if let Some(wait_list) = description.wait_list.filter(|_| self.wants_event.get()) {
            lend(&mut words[wait_list + 1], &self.event);
        }
        // SAFETY: the words keep the contract, and what was lent outlives the call.
        unsafe { outcome_of(target, &words, target.invoke(&words)) }
    }
}

/// # Safety
/// `target` has just given `result` for `words`.
#[inline]
pub(crate) unsafe fn outcome_of(target: Target, words: &Words, result: u64) -> Outcome {
    /// # Safety
    /// `word` is NULL, or a place in which the driver has put a `T`.
    unsafe fn output<T: Default>(word: u64) -> T {
        let place = ptr::with_exposed_provenance::<T>(word as usize);
        // SAFETY: it is not NULL, so the driver has written there.
        if place.is_null() { T::default() } else { unsafe { place.read_unaligned() } }
    }
    let description = target.function.description();
    let mut outcome = match (description.gives, description.status) {
        (Gives::Status, _) => Outcome::status(result as cl_int),
        (gives, status) => Outcome {
            pointer: result as usize,
            kind: gives.kind(),
            lacks_memory: gives == Gives::Object(Kind::Svm) && result == 0,
            // SAFETY: every call writes `errcode_ret`.
            ..Outcome::status(status.map_or(CL_SUCCESS, |place| unsafe { output(words[place]) }))
        },
    };
    if outcome.failed() {
        return outcome;
    }
    // SAFETY: a call that succeeds writes its outputs, whose types the description gives.
    unsafe {
        if let Some(place) = description.event {
            outcome.event = output(words[place]);
        }
        if let Some(place) = description.answer {
            outcome.length = match description.params[place + 1].1 {
                Meaning::Out(Element::U32, _) => output::<u32>(words[place + 1]) as usize,
                _ => output(words[place + 1]),
            };
        }
    }
    outcome
}
