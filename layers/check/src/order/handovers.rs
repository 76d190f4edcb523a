//! Commands that wait for one of another queue, which the driver need not start before a flush.

use std::collections::VecDeque;

use super::clock::{Clock, Stamp};
use super::streams::Order;

const MOST: usize = 64;

/// `T` is what a report needs to know of it.
pub(crate) struct Handover<T> {
    pub(crate) from: Stamp,
    pub(crate) to: Stamp,
    pub(crate) about: T,
}

/// Those that still lack their flush, which may come at any time before the host waits.
pub(crate) struct Handovers<T>(VecDeque<Handover<T>>);

impl<T> Default for Handovers<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Handovers<T> {
    pub(crate) fn add(&mut self, order: &Order, from: Stamp, to: Stamp, about: impl FnOnce() -> T) {
        if from.stream == to.stream || !order.is_unflushed(from) {
            return;
        }
        if self.0.len() == MOST {
            self.0.pop_front();
        }
        self.0.push_back(Handover { from, to, about: about() });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out those that a wait for `awaited` depends on.
    pub(crate) fn take_stuck(&mut self, order: &Order, awaited: &Clock) -> Vec<Handover<T>> {
        let mut stuck = Vec::new();
        for handover in std::mem::take(&mut self.0) {
            if !order.is_unflushed(handover.from) {
                continue;
            }
            if awaited.contains(handover.to) {
                stuck.push(handover);
            } else {
                self.0.push_back(handover);
            }
        }
        stuck
    }
}
