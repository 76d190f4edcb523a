//! What the kit holds of a call, and its way to the driver.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};

use clmux_os::SavedErrno;

use crate::api::signature::Words;
use crate::driver::outcome::{Outcome, Spare};
use crate::driver::thread::Thread;
use crate::driver::{Driver, Target};
use crate::os;
use crate::stack::site::Site;
use crate::values::handle::Event;
use crate::values::pointer::In;

/// What a hook has been given a call for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Watching,
    Intercepting,
    /// To learn whether the layer implements the hook. A default hook ends this stage.
    Trial,
}

/// A call that the program is making.
///
/// ```
/// # use clmux_kit::args::{Args, BuildProgram};
/// # use clmux_kit::{Call, Outcome, Param};
/// fn intercept(call: &Call) -> Outcome {
///     if let Some(size) = call.number(Param::size) {
///         eprintln!("{} of {size} bytes at {}", call.function().name(), call.site());
///     }
///     match call.args() {
///         Args::BuildProgram(args) => call.forward_with(BuildProgram { options: c"-w".into(), ..args }),
///         _ => call.forward(),
///     }
/// }
/// ```
pub struct Call {
    pub(super) target: Target,
    pub(super) words: Words,
    /// The return address, or 0.
    pub(super) caller: usize,
    pub(super) site: OnceCell<Site>,
    pub(super) thread: &'static Thread,
    pub(super) spare: Spare,
    /// Whether the driver has accepted the program's own arguments, so that they can be read.
    pub(crate) is_accepted: Cell<bool>,
    /// An entry of the wait list that is also the place for the new event: its index and value.
    pub(super) overwritten: Cell<Option<(usize, Event)>>,
    pub(crate) stage: Cell<Stage>,
    pub(super) is_timed: bool,
    pub(super) time: Cell<[u64; 2]>,
    /// What the program is to find in `errno`, while the layer intercepts.
    pub(crate) errno: Cell<Option<SavedErrno>>,
    /// The last outcome that the driver gave.
    pub(crate) forwarded: Cell<Option<Outcome>>,
    pub(super) notes: RefCell<Vec<Box<dyn Any>>>,
    mark: Cell<u64>,
}

impl Call {
    /// # Safety
    /// The program is calling `target`'s function with `words` for as long as this lives.
    #[inline]
    pub(crate) unsafe fn new(
        thread: &'static Thread,
        target: Target,
        words: &Words,
        caller: usize,
        is_timed: bool,
    ) -> Self {
        Self {
            target,
            words: *words,
            caller,
            site: OnceCell::new(),
            thread,
            spare: Spare::default(),
            is_accepted: Cell::new(false),
            overwritten: Cell::new(None),
            stage: Cell::new(Stage::Watching),
            is_timed,
            time: Cell::default(),
            errno: Cell::new(None),
            forwarded: Cell::new(None),
            notes: RefCell::default(),
            mark: Cell::new(0),
        }
    }

    /// The way to the driver, for the layer's own calls.
    pub fn driver(&self) -> Driver {
        // SAFETY: calls arrive only once the table beneath has been set.
        unsafe { Driver::new() }
    }

    /// Leaves a value for a later hook of this call. [`Layer::after`](crate::Layer::after) is then
    /// called whatever [`Setup`](crate::Setup) was told.
    pub fn leave_note<T: Any>(&self, note: T) {
        self.notes.borrow_mut().push(Box::new(note));
    }

    /// Takes a note of this type.
    pub fn take_note<T: Any>(&self) -> Option<T> {
        let mut notes = self.notes.borrow_mut();
        let index = notes.iter().position(|note| note.is::<T>())?;
        notes.remove(index).downcast().ok().map(|note| *note)
    }

    /// Whether any note has yet to be taken.
    #[inline]
    pub fn has_notes(&self) -> bool {
        !self.notes.borrow().is_empty()
    }

    /// Leaves a number other than zero for a later hook of this call. Unlike a note, it costs
    /// nothing, and makes no hook run that was not chosen.
    pub fn set_mark(&self, number: u64) {
        self.mark.set(number);
    }

    /// What [`Self::set_mark`] was given.
    pub fn mark(&self) -> Option<u64> {
        Some(self.mark.get()).filter(|&number| number != 0)
    }

    pub(crate) fn note_default_hook(&self) {
        if self.stage.get() == Stage::Trial {
            self.stage.set(Stage::Watching);
        }
    }

    /// Passes the program's own arguments on.
    #[inline]
    pub(crate) fn pass_on(&self) -> Outcome {
        // SAFETY: the program answers for its own arguments.
        let outcome = unsafe { self.invoke(self.target, self.words) };
        self.is_accepted.set(!outcome.failed());
        outcome
    }

    /// # Safety
    /// As for [`Target::invoke`].
    #[inline]
    pub(super) unsafe fn invoke(&self, target: Target, words: Words) -> Outcome {
        self.note_overwritten_event();
        let start = if self.is_timed { os::now() } else { os::ticks() };
        // SAFETY: `words` keep the function's contract.
        let outcome = unsafe { self.spare.invoke(target, words) };
        if self.is_timed {
            self.time.set([start, os::now()]);
        } else if outcome.failed() {
            self.time_from(start);
        }
        outcome
    }

    /// `start` is a reading of `os::ticks`, and the call has just ended.
    pub(crate) fn time_from(&self, start: u64) {
        let time = os::time_since(start);
        self.time.set([time.start, time.end]);
    }

    /// Programs often write `clEnqueue…(…, 1, &event, &event)`.
    #[inline]
    fn note_overwritten_event(&self) {
        let Some(at) = self.target.function.description().wait_list else { return };
        let (count, list, place) = (self.words[at - 1], self.words[at], self.words[at + 1]);
        let index = place.wrapping_sub(list) / size_of::<Event>() as u64;
        if list != 0 && index < count && self.overwritten.get().is_none() {
            let old = self.thread.guarded(|| In::doubtful(place as usize, 1).get(0)).flatten();
            self.overwritten.set(old.map(|old| (index as usize, old)));
        }
    }

    /// Whether it holds something that [`Self::clear`] must drop.
    #[inline]
    pub(crate) fn holds_anything(&self) -> bool {
        self.notes.borrow().capacity() > 0 || self.spare.wants_event.get()
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.notes.take();
        self.release_spare_event();
    }

    #[inline]
    pub(super) fn release_spare_event(&self) {
        let event = self.spare.event.take();
        if !event.is_null() {
            // SAFETY: the driver made it for the kit, and the program does not know of it.
            drop(unsafe { self.driver().adopt(event) });
        }
    }
}
