//! Counting calls, for [`Setup::count_calls`](crate::Setup::count_calls).

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::journal::{COUNTS, Journal};
use crate::generated::functions::Function;

/// One for each field of [`CallCount`].
const FIELDS: usize = 5;

/// The calls of one function.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallCount {
    /// How many have returned.
    pub calls: u64,
    /// How many of those failed.
    pub errors: u64,
    /// The nanoseconds that they took.
    pub time: u64,
    /// How many had a `blocking_…` argument that was true.
    pub blocking_calls: u64,
    /// The nanoseconds that those took.
    pub blocking_time: u64,
}

/// One thread's counts. No other writes to them, so they need no atomic addition.
#[derive(Clone, Copy)]
pub(crate) struct Counts(&'static [[AtomicU64; FIELDS]]);

impl Counts {
    /// It counts nothing.
    pub(crate) const NONE: Self = Self(&[]);

    pub(super) fn new(journal: &Journal) -> Self {
        Self(journal.allocate(COUNTS, Function::COUNT * FIELDS).words().as_chunks().0)
    }

    #[inline(always)]
    pub(crate) fn add(self, function: Function, duration: u64, failed: bool, is_blocking: bool) {
        let Some([calls, errors, time, blocking_calls, blocking_time]) =
            self.0.get(function as usize)
        else {
            return;
        };
        let add =
            |word: &AtomicU64, amount| word.store(word.load(Relaxed).wrapping_add(amount), Relaxed);
        add(calls, 1);
        add(time, duration);
        if failed {
            add(errors, 1);
        }
        if is_blocking {
            add(blocking_calls, 1);
            add(blocking_time, duration);
        }
    }
}

impl Journal {
    /// Each function's calls, added over all threads.
    pub fn call_counts(&self) -> Vec<(Function, CallCount)> {
        let mut sums = vec![[0_u64; FIELDS]; Function::COUNT];
        for thread in self.blocks(COUNTS) {
            for (sum, word) in sums.as_flattened_mut().iter_mut().zip(thread.words()) {
                *sum = sum.saturating_add(word.load(Relaxed));
            }
        }
        let counts =
            sums.into_iter().map(|[calls, errors, time, blocking_calls, blocking_time]| {
                CallCount { calls, errors, time, blocking_calls, blocking_time }
            });
        Function::all().zip(counts).collect()
    }
}
