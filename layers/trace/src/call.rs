//! One call, as plain data.

use std::cell::Cell;
use std::ops::Range;

use clmux_dispatch::Slot;
use clmux_dispatch::types::*;

use crate::api::{Function, Gives, Kind, Role, Shape};
use crate::generated::functions::FUNCTIONS;
use crate::memory::{Memory, Plain};
use crate::objects::Name;

/// An argument or a result, widened to 64 bits.
pub(crate) trait Word: Copy {
    fn word(self) -> u64;
}

macro_rules! integer_words {
    ($($integer:ty),*) => {$(
        impl Word for $integer {
            fn word(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integer_words!(i32, u32, u64, usize);

impl<T> Word for *const T {
    fn word(self) -> u64 {
        self.expose_provenance().word()
    }
}

impl<T> Word for *mut T {
    fn word(self) -> u64 {
        self.cast_const().word()
    }
}

impl Word for () {
    fn word(self) -> u64 {
        0
    }
}

/// The handle that `word` was made from.
pub(crate) fn handle(word: u64) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(word as usize)
}

/// Places for the outputs that the tracer needs and the program may not have asked for. None is
/// lent where a NULL is an error, so the driver's verdict stays the same.
#[derive(Default)]
pub(crate) struct Spare {
    status: Cell<cl_int>,
    count: Cell<cl_uint>,
    size: Cell<usize>,
    event: Cell<cl_event>,
    pub(crate) wants_event: bool,
}

impl Spare {
    pub(crate) fn status(&self, given: *mut cl_int) -> *mut cl_int {
        lend(&self.status, given, true)
    }

    pub(crate) fn count<T>(&self, list: *mut T, given: *mut cl_uint) -> *mut cl_uint {
        lend(&self.count, given, !list.is_null())
    }

    pub(crate) fn size(&self, answer: *mut c_void, given: *mut usize) -> *mut usize {
        lend(&self.size, given, !answer.is_null())
    }

    pub(crate) fn event(&self, given: *mut cl_event) -> *mut cl_event {
        lend(&self.event, given, self.wants_event)
    }
}

fn lend<T>(spare: &Cell<T>, given: *mut T, wanted: bool) -> *mut T {
    if given.is_null() && wanted { spare.as_ptr() } else { given }
}

/// What a call destroys, noted before it is made.
#[derive(Default)]
pub(crate) struct Before {
    /// The object that it releases.
    pub(crate) released: Option<Name>,
    /// An entry of the wait list that is also the place for the new event: its index and value.
    pub(crate) overwritten: Option<(usize, u64)>,
}

/// A call that has returned.
pub(crate) struct Call<'a> {
    pub(crate) slot: Slot,
    pub(crate) function: &'static Function,
    pub(crate) words: &'a [u64],
    pub(crate) before: &'a Before,
    pub(crate) result: u64,
    pub(crate) status: cl_int,
    pub(crate) failed: bool,
    /// When it ran, in nanoseconds of the host's clock.
    pub(crate) time: Range<u64>,
    pub(crate) memory: Memory,
    spare: &'a Spare,
}

impl<'a> Call<'a> {
    /// # Safety
    /// The function in `slot` has just given `result` for the arguments `words` and `spare`.
    #[inline]
    pub(crate) unsafe fn new(
        slot: Slot,
        words: &'a [u64],
        spare: &'a Spare,
        before: &'a Before,
        result: u64,
        time: Range<u64>,
    ) -> Self {
        let function = &FUNCTIONS[slot as usize];
        // SAFETY: it serves for `errcode_ret`, which every call writes, and beyond that only if
        // the call succeeded. The function's shapes say what may be read.
        let accepted = unsafe { Memory::accepted() };
        let status = match (function.gives, function.params.last()) {
            (Gives::Status, _) => result as cl_int,
            (_, Some((_, Shape::Status))) => {
                accepted.item(words[words.len() - 1], 0).unwrap_or(spare.status.get())
            }
            _ => CL_SUCCESS,
        };
        let failed = status != CL_SUCCESS || (slot == Slot::clSVMAlloc && result == 0);
        let memory = if failed { Memory::DOUBTFUL } else { accepted };
        Self { slot, function, words, before, result, status, failed, time, memory, spare }
    }

    pub(crate) fn duration(&self) -> u64 {
        self.time.end.saturating_sub(self.time.start)
    }

    pub(crate) fn argument(&self, name: &str) -> Option<u64> {
        Some(self.words[self.function.params.iter().position(|param| param.0 == name)?])
    }

    /// What the driver wrote through the parameter at `place`. A failed call promises nothing.
    pub(crate) fn output<T: Plain>(&self, place: usize) -> Option<T> {
        (!self.failed).then(|| self.memory.item(self.words[place], 0))?
    }

    /// The handles that the driver put in the list at `place`, which has `Shape::NewHandles`.
    pub(crate) fn new_handles(
        &self,
        place: usize,
        room: usize,
        count: usize,
    ) -> impl Iterator<Item = u64> {
        let count = self.output(count).unwrap_or(self.spare.count.get());
        let count = if self.failed { 0 } else { self.words[room].min(count.word()) };
        (0..count as usize)
            .map_while(move |index| self.memory.item(self.words[place], index).map(usize::word))
    }

    /// The length of an answer that has `Shape::Answer`.
    pub(crate) fn answer_size(&self, room: usize, size: usize) -> usize {
        let size = self.output(size).unwrap_or(self.spare.size.get());
        if self.failed { 0 } else { size.min(self.words[room] as usize) }
    }

    /// Whether it enqueued a command that is to be timed.
    pub(crate) fn is_watched(&self) -> bool {
        self.spare.wants_event
    }

    /// The event that was made for the tracer alone, or NULL.
    pub(crate) fn spare_event(&self) -> cl_event {
        self.spare.event.get()
    }

    /// The object that the call gave the program. A link that fails may give one too.
    pub(crate) fn new_object(&self) -> Option<(Kind, u64)> {
        let Gives::Object(kind) = self.function.gives else { return None };
        let is_real = !self.failed || self.status == CL_LINK_PROGRAM_FAILURE;
        (is_real && self.result != 0).then_some((kind, self.result))
    }
}

impl Before {
    /// Programs often write `clEnqueue…(…, 1, &event, &event)`.
    pub(crate) fn note_wait_list(&mut self, role: Role, words: &[u64]) {
        let Role::Command { event, .. } = role else { return };
        let (count, list, place) = (words[event - 2], words[event - 1], words[event]);
        let index = place.wrapping_sub(list) / size_of::<cl_event>().word();
        if list != 0 && index < count {
            let old = Memory::DOUBTFUL.item::<usize>(place, 0);
            self.overwritten = old.map(|old| (index as usize, old.word()));
        }
    }
}
