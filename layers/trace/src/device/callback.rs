//! Knowing of the program's event callbacks.
//!
//! A driver may hold the event's lock during one, as rusticl does. To poll could then be to hang:
//! on the callback's own thread, and on any that holds a lock for which the callback waits.

use std::cell::Cell;
use std::collections::BTreeMap;

use clmux_dispatch::types::*;

use super::disguise::{aside, beneath};
use crate::call::Word;

type Notify = unsafe extern "system" fn(cl_event, cl_int, *mut c_void);

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_running() -> bool {
    IS_RUNNING.get()
}

/// For each event, how many of its callbacks have yet to return.
#[derive(Default)]
pub(super) struct Pending(BTreeMap<u64, usize>);

impl Pending {
    pub(super) fn has(&self, event: u64) -> bool {
        self.0.contains_key(&event)
    }
}

fn count_pending(event: cl_event, change: isize) {
    aside(|tracer| {
        tracer.device.state.with(|state| {
            let (Pending(counts), event) = (&mut state.callbacks, event.word());
            match counts.remove(&event).unwrap_or(0).saturating_add_signed(change) {
                0 => {}
                count => _ = counts.insert(event, count),
            }
        });
    });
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
        count_pending(event, 1);
        let verdict = set(Some(relay), callback.cast());
        if verdict != CL_SUCCESS {
            count_pending(event, -1);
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
    count_pending(event, -1);
    IS_RUNNING.set(before);
}
