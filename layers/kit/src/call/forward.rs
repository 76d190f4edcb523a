//! What a layer can do with a call: pass it on, change it, or answer it.

use std::mem::transmute;
use std::ptr;

use clmux_dispatch::types::*;
use clmux_os::SavedErrno;

use super::state::Call;
use crate::api::description::{Element, Meaning};
use crate::api::signature::Words;
use crate::driver::outcome::Outcome;
use crate::driver::query::{put_room, whole_answer};
use crate::driver::thread::Thread;
use crate::driver::{Retained, Target};
use crate::generated::args::SetEventCallback;
use crate::values::arguments::{Arguments, Packed};
use crate::values::handle::Event;
use crate::values::pointer::{Address, Callback, Out};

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
            return Some(self.driver().adopt(self.spare.event.take()));
        }
        self.driver().retain(event).ok()
    }

    /// In [`Layer::intercept`](crate::Layer::intercept), passes the call on as it is.
    pub fn forward(&self) -> Outcome {
        self.for_the_program(|| self.pass_on())
    }

    /// In [`Layer::intercept`](crate::Layer::intercept), makes a call in this one's stead: the same
    /// function with other arguments, or another that gives the same kind of result. It panics
    /// if a count says that an array is longer than it is.
    pub fn forward_with<'a, A: Arguments<'a>>(&self, arguments: A) -> Outcome {
        let same = (A::FUNCTION == self.function()).then_some(self.target);
        match same.or_else(|| Target::beneath(A::FUNCTION)) {
            // SAFETY: typed arguments keep the contract for pointers.
            Some(target) => unsafe { self.forward_words(target, Packed::words_of(arguments)) },
            None => Outcome::status(CL_INVALID_OPERATION),
        }
    }

    /// As [`Self::forward`], with the `blocking_…` argument false and an event requested. The
    /// program counts on the command's end, so the layer must wait for that event.
    pub fn forward_without_blocking(&self) -> Outcome {
        let mut words = self.words;
        self.function().description().blocking.inspect(|&place| words[place] = 0);
        self.request_event();
        // SAFETY: these are the program's own pointers.
        unsafe { self.forward_words(self.target, words) }
    }

    /// As [`Self::forward`] for `clSetEventCallback`, but the driver calls `relay`, which is to
    /// run the program's callback.
    pub fn forward_with_relay(
        &self,
        relay: impl FnOnce(EventCallback) + Send + 'static,
    ) -> Outcome {
        let Some(args) = self.get::<SetEventCallback>().filter(|args| !args.pfn_notify.is_null())
        else {
            return self.forward();
        };
        type Relay = (Box<dyn FnOnce(EventCallback) + Send>, Callback, Address);
        unsafe extern "system" fn notify(event: Event, status: cl_int, relay: *mut Relay) {
            // SAFETY: this is the box from below, and the API calls each callback once.
            let (_, function, user_data) = unsafe { &*relay };
            let mut callback =
                Some(EventCallback { event, status, function: *function, user_data: *user_data });
            // SAFETY: as above; nothing borrows from the box any more.
            Thread::current().guarded(|| callback.take().map(unsafe { Box::from_raw(relay) }.0));
            // A layer that has failed must not take the program's callbacks with it.
            if let Some(callback) = callback {
                callback.run();
            }
        }
        let relay =
            Box::into_raw(Box::<Relay>::new((Box::new(relay), args.pfn_notify, args.user_data)));
        let pfn_notify = Callback((notify as *const ()).expose_provenance());
        let user_data = Address(relay.expose_provenance());
        let outcome = self.forward_with(SetEventCallback { pfn_notify, user_data, ..args });
        if outcome.failed() {
            // SAFETY: a driver that refuses a callback never calls it, so the box is still ours.
            drop(unsafe { Box::from_raw(relay) });
        }
        outcome
    }

    /// The driver's whole answer to this `clGet…Info`, whatever room the program gave. It panics
    /// for another function.
    pub fn whole_answer(&self) -> Result<Vec<u8>, cl_int> {
        let place = self.answer_place();
        whole_answer(|room| {
            let (mut words, mut size) = (self.words, 0);
            put_room(&mut words, place, room, &mut size);
            // SAFETY: these are the program's own arguments, but for a room that is what they say.
            unsafe { self.forward_words(self.target, words) }
        })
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
    /// As for [`Target::invoke`].
    unsafe fn forward_words(&self, target: Target, words: Words) -> Outcome {
        // SAFETY: `words` keep the function's contract.
        self.for_the_program(|| unsafe { self.invoke(target, words) })
    }

    /// The driver gets the program's `errno`, and the program gets the driver's.
    fn for_the_program(&self, invoke: impl FnOnce() -> Outcome) -> Outcome {
        self.release_spare_event();
        drop(self.errno.take());
        let outcome = self.thread.outside(invoke);
        self.errno.set(Some(SavedErrno::now()));
        self.forwarded.set(Some(outcome));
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

/// A callback of the program's that is due.
pub struct EventCallback {
    /// The event that it is for.
    pub event: Event,
    /// The status that it is told of.
    pub status: cl_int,
    function: Callback,
    user_data: Address,
}

impl EventCallback {
    /// Runs it.
    pub fn run(self) {
        type Notify = unsafe extern "system" fn(Event, cl_int, Address);
        let function = ptr::with_exposed_provenance::<()>(self.function.0);
        // SAFETY: the program gave this function, which is not NULL, to be called once in this way.
        Thread::current().outside(|| unsafe {
            transmute::<*const (), Notify>(function)(self.event, self.status, self.user_data);
        });
    }
}
