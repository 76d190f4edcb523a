//! What a layer can do with a call: pass it on, change it, or answer it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use clmux_dispatch::types::*;
use clmux_os::SavedErrno;

use super::state::{Call, Stage};
use crate::api::description::{Element, Meaning, Role};
use crate::api::signature::Words;
use crate::driver::outcome::Outcome;
use crate::driver::query::{put_room, whole_answer};
use crate::driver::{Retained, Target};
use crate::generated::args::{GetProgramInfo, WaitForEvents};
use crate::generated::functions::Function;
use crate::values::arguments::{Arguments, Packed, SafeArguments};
use crate::values::handle::{Event, Typed};
use crate::values::pointer::{In, Out};

const OTHER_RESULT: &str = "the program's call gives another kind of result";

impl Call {
    /// Has the command make an event even if the program asked for none. Call it before the
    /// driver runs. The kit releases that event after the last hook, unless it is kept.
    pub fn request_event(&self) {
        self.spare.wants_event.set(true);
    }

    /// A reference of the layer's own to the new command's event.
    pub fn keep_event(&self, outcome: &Outcome) -> Option<Retained<Event>> {
        let event = outcome.event()?;
        if self.spare.event.get() == event {
            // SAFETY: the reference was the kit's, which has just given it up.
            return Some(unsafe { self.driver().adopt(self.spare.event.take()) });
        }
        self.driver().retain(event).ok()
    }

    /// In [`Layer::intercept`](crate::Layer::intercept), takes over the object that the last
    /// forwarding has made, so that the program can be given another. It is `None` if there is no
    /// such object, or the program's callback may have seen it.
    pub fn take_object<T: Typed>(&self) -> Option<Retained<T>> {
        let object: T = self.forwarded.get()?.object().ok()?;
        if object.into().is_null() || self.stage.get() != Stage::Intercepting || self.has_callback()
        {
            return None;
        }
        self.forwarded.set(None);
        // SAFETY: the program has not got the reference yet, and it cannot be taken again.
        Some(unsafe { self.driver().adopt(object) })
    }

    /// In [`Layer::intercept`](crate::Layer::intercept), passes the call on as it is.
    ///
    /// Some calls must not reach the driver twice: a release, a command on the program's memory,
    /// and one with a callback. For those, any way of forwarding panics the second time, and in
    /// another hook.
    pub fn forward(&self) -> Outcome {
        self.for_the_program(|| self.pass_on())
    }

    /// In [`Layer::intercept`](crate::Layer::intercept), makes a call in this one's stead: the same
    /// function with other arguments, or another that gives the same kind of result. It panics
    /// if the arguments fail the checks of [`SafeArguments`].
    pub fn forward_with<'a, A: SafeArguments<'a>>(&self, arguments: A) -> Outcome {
        let own = (A::FUNCTION == self.function()).then_some(&self.words);
        // SAFETY: such arguments keep the contract once they are checked.
        unsafe { self.forward_as(A::FUNCTION, Packed::checked_words_of(arguments, own)) }
    }

    /// As [`Self::forward_with`], for any function. Only the counts of arrays are checked.
    ///
    /// # Safety
    /// As for [`Driver::call_unchecked`](crate::Driver::call_unchecked). Of the program's memory,
    /// the call uses no more than the program has offered, and for no longer.
    pub unsafe fn forward_with_unchecked<'a, A: Arguments<'a>>(&self, arguments: A) -> Outcome {
        // SAFETY: the caller answers for the arguments.
        unsafe { self.forward_as(A::FUNCTION, Packed::words_of(arguments)) }
    }

    /// As [`Self::forward`] for a call that blocks, with the layer doing the waiting: the command is
    /// only enqueued, and `wait` gets its event. The program counts on the command's end, so the
    /// kit then waits for that too, even if `wait` panics.
    pub fn forward_without_blocking(&self, wait: impl FnOnce(Event)) -> Outcome {
        let Some(place) = self.function().description().blocking.filter(|_| self.is_blocking())
        else {
            return self.forward();
        };
        let mut words = self.words;
        words[place] = 0;
        self.request_event();
        // SAFETY: these are the program's own pointers, and the command ends before this returns.
        let outcome = unsafe { self.forward_words(self.target, words) };
        let Some(event) = outcome.event() else { return outcome };
        // Set aside, so that nothing that `wait` does releases it.
        let spare = self.spare.event.take();
        let waited = catch_unwind(AssertUnwindSafe(|| wait(event)));
        let ended =
            self.driver().call(WaitForEvents { num_events: 1, event_list: In::from(&event) });
        self.release_spare_event();
        self.spare.event.set(spare);
        if let Err(panic) = waited {
            resume_unwind(panic);
        }
        if ended.failed() { ended } else { outcome }
    }

    /// The driver's whole answer to this `clGet…Info`, whatever room the program gave. It is
    /// `CL_INVALID_VALUE` for `CL_PROGRAM_BINARIES`, whose room holds pointers. It panics for
    /// another function.
    pub fn whole_answer(&self) -> Result<Vec<u8>, cl_int> {
        if self.get::<GetProgramInfo<'_>>().is_some_and(|it| it.param_name == CL_PROGRAM_BINARIES) {
            return Err(CL_INVALID_VALUE);
        }
        whole_answer(|room| self.ask_into(room))
    }

    /// The size of that answer, for any query.
    pub fn answer_size(&self) -> Result<usize, cl_int> {
        let outcome = self.ask_into(&mut []);
        outcome.result().map(|()| outcome.length)
    }

    fn ask_into(&self, room: &mut [u8]) -> Outcome {
        let (mut words, mut size, forwarded) = (self.words, 0, self.forwarded.get());
        let time = self.time.get();
        put_room(&mut words, self.answer_place(), room, &mut size);
        // SAFETY: these are the program's own arguments, but for a room that is what they say.
        let outcome = unsafe { self.forward_words(self.target, words) };
        // The program's own room is still unwritten, so after a panic its call must still be made.
        self.forwarded.set(forwarded);
        if self.stage.get() == Stage::Watching {
            self.time.set(time);
        }
        outcome
    }

    /// Answers this `clGet…Info` with `bytes`, in the driver's stead. It panics for another function.
    pub fn answer(&self, bytes: &[u8]) -> Outcome {
        let (from, place) = (self.unpacker(), self.answer_place());
        let value = from.get::<Out<'_, u8>>(place);
        if !value.is_null() && !value.write(bytes) {
            return Outcome::status(CL_INVALID_VALUE);
        }
        from.get::<Out<'_, usize>>(place + 1).write(&[bytes.len()]);
        let mut outcome = Outcome::status(CL_SUCCESS);
        outcome.length = bytes.len();
        outcome
    }

    fn answer_place(&self) -> usize {
        let is_bytes = |&place: &usize| {
            matches!(self.function().params()[place].1, Meaning::Out(Element::Byte, _))
        };
        self.function().description().answer.filter(is_bytes).expect("the call is a query")
    }

    /// # Safety
    /// `words` keep the contract of `function`.
    unsafe fn forward_as(&self, function: Function, words: Words) -> Outcome {
        let target = if function == self.function() {
            Some(self.target)
        } else {
            assert!(function.gives() == self.function().gives(), "{OTHER_RESULT}");
            Target::beneath(function)
        };
        let Some(target) = target else { return Outcome::status(CL_INVALID_OPERATION) };
        // SAFETY: `words` keep the function's contract.
        let outcome = unsafe { self.forward_words(target, words) };
        // The answer may not be in the program's room, so after a panic a query is made again.
        if self.function().name().starts_with("clGet") {
            self.forwarded.set(None);
        }
        outcome
    }

    /// # Safety
    /// As for [`Target::invoke`].
    unsafe fn forward_words(&self, target: Target, words: Words) -> Outcome {
        // SAFETY: `words` keep the function's contract.
        self.for_the_program(|| unsafe { self.invoke(target, words) })
    }

    /// The driver gets the program's `errno`, and the program gets the driver's.
    fn for_the_program(&self, invoke: impl FnOnce() -> Outcome) -> Outcome {
        if self.stage.get() != Stage::Intercepting || self.forwarded.get().is_some() {
            self.check_repeat();
        }
        self.release_spare_event();
        drop(self.errno.take());
        let outcome = self.thread.outside(invoke);
        self.errno.set(Some(SavedErrno::now()));
        self.forwarded.set(Some(outcome));
        outcome
    }

    /// Panics if it would harm the program that the driver gets this call once more.
    #[cold]
    fn check_repeat(&self) {
        let function = self.function();
        let has_memory = function
            .params()
            .iter()
            .any(|param| matches!(param.1, Meaning::Memory(..) | Meaning::In(Element::Address, _)));
        let is_once_only =
            matches!(function.role(), Role::Release(..)) || function.is_command() && has_memory;
        let was_refused = self.stage.get() == Stage::Intercepting
            && self.forwarded.get().is_some_and(|outcome| outcome.failed());
        // A build that fails has run its callback.
        let is_harmful = self.has_callback() || is_once_only && !was_refused;
        assert!(!is_harmful, "{} may be forwarded only once, by `intercept`", function.name());
    }

    fn has_callback(&self) -> bool {
        let mut arguments = self.function().params().iter().zip(self.words);
        arguments.any(|(param, word)| matches!(param.1, Meaning::Callback) && word != 0)
    }

    /// Has `hook` take the driver's place. It panics if that gives an object of the wrong kind.
    #[inline]
    pub(crate) fn intercepted(&self, hook: impl FnOnce() -> Outcome) -> Outcome {
        self.stage.set(Stage::Intercepting);
        let outcome = hook();
        self.stage.set(Stage::Watching);
        let fits = outcome.pointer == 0 || outcome.kind == self.function().gives().kind();
        assert!(fits, "{OTHER_RESULT}");
        outcome
    }

    /// Gives the program the status of a call that the layer refused or intercepted.
    pub(crate) fn write_status(&self, outcome: &Outcome) {
        let Some(place) = self.function().description().status else { return };
        let place = ptr::with_exposed_provenance_mut(self.words[place] as usize);
        // SAFETY: `errcode_ret` is NULL or writable.
        unsafe { clmux_dispatch::fail(place, outcome.status) };
    }
}
