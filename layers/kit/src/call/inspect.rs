//! Reading a call.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use super::state::Call;
use crate::api::description::{Element, Meaning};
use crate::api::kind::Kind;
use crate::api::param::ParamName;
use crate::driver::outcome::Outcome;
use crate::generated::args::{Args, CreateProgramWithSource};
use crate::generated::functions::Function;
use crate::os::CallersFrames;
use crate::report::journal::Journal;
use crate::stack::capture::current_site;
use crate::stack::site::Site;
use crate::values::arguments::{Arguments, Unpacker};
use crate::values::handle::{Event, Handle, Typed};
use crate::values::pointer::In;
use crate::values::terminated::Text;
use crate::values::value::Value;

impl Call {
    /// The function that is being called.
    #[inline]
    pub fn function(&self) -> Function {
        self.target.function
    }

    /// The program's own arguments, to be matched.
    pub fn args(&self) -> Args<'_> {
        Args::unpack(&self.unpacker())
    }

    /// The same, if this is the function that takes an `A`.
    #[inline]
    pub fn get<'a, A: Arguments<'a>>(&'a self) -> Option<A> {
        (self.function() == A::FUNCTION).then(|| A::unpack(&self.unpacker()))
    }

    /// Each argument but `errcode_ret`, after its name. With the outcome of a call that
    /// succeeded, that includes what the driver wrote.
    pub fn values(
        &self,
        outcome: Option<&Outcome>,
    ) -> impl Iterator<Item = (&'static str, Value<'_>)> {
        let params = self.function().params().iter().enumerate();
        let shown = params.filter(|(_, param)| !matches!(param.1, Meaning::Status));
        shown.map(move |(place, param)| (param.0, self.value_at(place, outcome)))
    }

    /// The argument called `name`, as in [`Self::values`]. It is `None` if this function has none.
    pub fn value(&self, name: impl ParamName, outcome: Option<&Outcome>) -> Option<Value<'_>> {
        Some(self.value_at(name.place_in(self.function())?, outcome))
    }

    /// The argument called `name` as a number, or as the address of a handle or a pointer.
    #[inline]
    pub fn number(&self, name: impl ParamName) -> Option<u64> {
        Some(self.words[name.place_in(self.function())?])
    }

    /// The first argument that is a handle of this type: a command's queue or kernel, for instance.
    #[inline]
    pub fn first<T: Typed>(&self) -> Option<T> {
        let is_it =
            |param: &(_, Meaning)| matches!(param.1, Meaning::Handle(kind) if kind == T::KIND);
        Some(self.unpacker().get(self.function().params().iter().position(is_it)?))
    }

    /// Every handle among the arguments and in the lists that can be read, after its parameter's
    /// name. Those in kernel arguments, properties and image descriptions are not among them.
    pub fn handles(&self) -> Vec<(&'static str, Kind, Handle)> {
        let mut found = Vec::new();
        for (place, &(name, meaning)) in self.function().params().iter().enumerate() {
            match meaning {
                Meaning::Handle(kind) => {
                    found.push((name, kind, Handle::new(self.words[place] as usize, Some(kind))))
                }
                Meaning::In(Element::Handle(kind), _) => {
                    let list = self.unpacker().get::<In<'_, Handle>>(place).to_vec();
                    let list = self.as_given(place, list).into_iter().flatten();
                    found.extend(list.map(|handle| (name, kind, handle)));
                }
                _ => {}
            }
        }
        found
    }

    /// A command's wait list, as it was before the new event replaced any of it. It is `None` for
    /// another call, and for a list that cannot be read.
    pub fn wait_list(&self) -> Option<Vec<Event>> {
        let place = self.function().description().wait_list?;
        self.as_given(place, self.unpacker().get::<In<'_, Event>>(place).to_vec())
    }

    /// The global and the local size of a `clEnqueueNDRangeKernel`, with 0 for each dimension that
    /// was not given. It costs far less than [`Self::get`]. It is `None` for another function, and
    /// for sizes that cannot be read or have more than three dimensions.
    #[inline]
    pub fn work_sizes(&self) -> Option<[[usize; 3]; 2]> {
        let [_, _, dimensions, _, global, local, ..] = self.words;
        let (dimensions, mut sizes) = (dimensions as u32 as usize, [[0; 3]; 2]);
        if self.function() != Function::clEnqueueNDRangeKernel || dimensions > 3 || global == 0 {
            return None;
        }
        let frames = CallersFrames::above(ptr::from_ref(&dimensions).addr());
        for (list, sizes) in [global as usize, local as usize].into_iter().zip(&mut sizes) {
            let sizes = &mut sizes[..if list == 0 { 0 } else { dimensions }];
            // Most programs keep them on the stack.
            let on_stack = sizes.iter_mut().enumerate().try_for_each(|(index, size)| {
                *size = frames.as_ref()?.word_at(list.wrapping_add(index * size_of::<usize>()))?;
                Some(())
            });
            if on_stack.is_none() {
                In::doubtful(list, dimensions).copy(0, sizes)?;
            }
        }
        Some(sizes)
    }

    /// Whether its `blocking_…` argument is true.
    #[inline]
    pub fn is_blocking(&self) -> bool {
        self.function().description().blocking.is_some_and(|place| self.words[place] != 0)
    }

    /// The place in the program that is making the call. The first question about a place unwinds
    /// the stack and reads the debug information, and later ones are cheap.
    #[inline]
    pub fn site(&self) -> Site {
        match self.site.get() {
            Some(&site) => site,
            None => {
                let site = current_site(self.caller);
                _ = self.site.set(site);
                site
            }
        }
    }

    /// Has [`Journal::calls_in_flight`] give this call's whole [`Self::site`], and not only the
    /// function that called OpenCL. It is for a call that may hang or crash, before the driver's turn.
    /// It gives what [`Journal::store_site`] does.
    #[inline]
    pub fn keep_site_in(&self, journal: &Journal) -> u64 {
        let stored = journal.store_site(self.site());
        self.thread.record.get().set_site(self.function(), self.caller, stored);
        stored
    }

    /// When the driver ran, on the clock of [`now`](crate::now). For a call that succeeded it is
    /// empty, but for [`Setup::time_calls`](crate::Setup::time_calls).
    #[inline]
    pub fn time(&self) -> Range<u64> {
        let [start, end] = self.time.get();
        start..end
    }

    /// The number of the thread that is making the call.
    #[inline]
    pub fn thread(&self) -> u32 {
        self.thread.number()
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words[..self.function().params().len()]
    }

    #[inline(always)]
    pub(crate) fn value_at(&self, place: usize, outcome: Option<&Outcome>) -> Value<'_> {
        let is_answer = self.function().description().answer == Some(place);
        let written = outcome.filter(|outcome| !outcome.failed());
        let written = written.map(|outcome| if is_answer { outcome.length } else { usize::MAX });
        Value::of(&self.unpacker(), place, written)
    }

    /// The list at `place`, with the event that the new one has replaced.
    fn as_given<T: From<Event>>(&self, place: usize, list: Option<Vec<T>>) -> Option<Vec<T>> {
        let mut list = list?;
        let is_wait_list = self.function().description().wait_list == Some(place);
        if let Some((index, old)) = self.overwritten.get().filter(|_| is_wait_list) {
            list[index] = old.into();
        }
        Some(list)
    }

    #[inline]
    pub(super) fn unpacker(&self) -> Unpacker<'_> {
        // SAFETY: the call lasts as long as `self`, and `is_accepted` is the driver's verdict.
        unsafe { Unpacker::new(self.function(), &self.words, self.is_accepted.get()) }
    }
}

impl CreateProgramWithSource<'_> {
    /// The pieces of the source joined, if they can be read.
    pub fn source(&self) -> Option<Vec<u8>> {
        let mut source = Vec::new();
        for (index, piece) in self.strings.to_vec()?.into_iter().enumerate() {
            let length = if self.lengths.is_null() { 0 } else { self.lengths.get(index)? };
            source.extend(match length {
                0 => Text(piece, PhantomData).read_at_most(usize::MAX)?,
                _ => piece.read(0, length)?,
            });
        }
        Some(source)
    }
}
