//! A mutex that knows when a signal handler has interrupted its holder.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use crate::os::SavedError;

thread_local! {
    static HOLDING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let before = HOLDING.replace(true);
        let result = work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
        HOLDING.set(before);
        result
    }

    /// For a forked child, in which a lock that was held stays so for ever.
    pub(crate) fn if_free<R>(&self, work: impl FnOnce(&T) -> R) -> Option<R> {
        self.0.try_lock().ok().map(|value| work(&value))
    }
}

/// Whether this thread holds a lock already. On the way into the tracer that means a signal
/// handler, such as one that calls `exit`, and taking a lock then could hang the program.
pub(crate) fn is_interrupted() -> bool {
    // On Windows, reading a thread-local may clear the last error.
    let _error = cfg!(windows).then(SavedError::now);
    HOLDING.get()
}
