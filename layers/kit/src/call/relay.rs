//! Standing between the driver and the program's callback for an event.

use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr;

use clmux_dispatch::types::*;

use super::state::Call;
use crate::driver::outcome::Outcome;
use crate::driver::thread::Thread;
use crate::generated::args::SetEventCallback;
use crate::values::handle::Event;
use crate::values::pointer::{Address, Callback};

impl Call {
    /// As [`Self::forward`] for `clSetEventCallback`, but the driver calls `relay`, which is to
    /// run the program's callback.
    pub fn forward_with_relay(
        &self,
        relay: impl FnOnce(EventCallback<'_>) + Send + 'static,
    ) -> Outcome {
        let Some(args) = self.get::<SetEventCallback>().filter(|args| !args.pfn_notify.is_null())
        else {
            return self.forward();
        };
        type Relay = (Box<dyn FnOnce(EventCallback<'_>) + Send>, Callback, Address);
        unsafe extern "system" fn notify(event: Event, status: cl_int, relay: *mut Relay) {
            // SAFETY: this is the box from below, and the API calls each callback once.
            let (_, function, user_data) = unsafe { &*relay };
            let mut callback = Some(EventCallback {
                event,
                status,
                function: *function,
                user_data: *user_data,
                turn: PhantomData,
            });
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
        // SAFETY: `notify` has the callback's signature, and takes this box.
        let outcome = unsafe {
            self.forward_with_unchecked(SetEventCallback { pfn_notify, user_data, ..args })
        };
        if outcome.failed() {
            // SAFETY: a driver that refuses a callback never calls it, so the box is still ours.
            drop(unsafe { Box::from_raw(relay) });
        }
        outcome
    }
}

/// A callback of the program's that is due. It cannot be kept for later, when its event may be gone.
pub struct EventCallback<'a> {
    event: Event,
    status: cl_int,
    function: Callback,
    user_data: Address,
    turn: PhantomData<&'a ()>,
}

impl EventCallback<'_> {
    /// The event that it is for.
    pub fn event(&self) -> Event {
        self.event
    }

    /// The status that it is told of.
    pub fn status(&self) -> cl_int {
        self.status
    }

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
