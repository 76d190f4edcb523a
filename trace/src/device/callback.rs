//! Knowing when a thread is in one of the program's event callbacks.
//!
//! A driver may hold the event's lock there, as rusticl does, so that to poll would be to hang.

use std::cell::Cell;

use clmux_dispatch::types::*;

use super::disguise::beneath;

type Notify = unsafe extern "system" fn(cl_event, cl_int, *mut c_void);

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_running() -> bool {
    IS_RUNNING.get()
}

struct Callback {
    notify: Notify,
    data: *mut c_void,
}

/// It has the contract of its namesake.
pub(super) unsafe extern "system" fn clSetEventCallback(
    event: cl_event,
    status: cl_int,
    notify: Option<Notify>,
    data: *mut c_void,
) -> cl_int {
    // SAFETY: the program's own call, with its callback in a box for `relay`. A driver that
    // refuses the call leaves the box to us.
    unsafe {
        let set = |notify, data| (beneath().clSetEventCallback)(event, status, notify, data);
        let Some(notify) = notify else { return set(None, data) };
        let callback = Box::into_raw(Box::new(Callback { notify, data }));
        let verdict = set(Some(relay), callback.cast());
        if verdict != CL_SUCCESS {
            drop(Box::from_raw(callback));
        }
        verdict
    }
}

unsafe extern "system" fn relay(event: cl_event, status: cl_int, callback: *mut c_void) {
    let before = IS_RUNNING.replace(true);
    // SAFETY: this is the box from above, and the API calls each callback exactly once.
    unsafe {
        let Callback { notify, data } = *Box::from_raw(callback.cast());
        notify(event, status, data);
    }
    IS_RUNNING.set(before);
}
