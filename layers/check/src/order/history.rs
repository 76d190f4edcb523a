//! The commands that may still be using one piece of memory, and the races among them.

use std::collections::VecDeque;
use std::sync::Arc;

use clmux_state::Region;

use super::clock::Command;
use super::streams::Order;

/// So many accesses to one piece of memory are compared with a new one.
const MOST_ACCESSES: usize = 64;
const MOST_UNDECIDED: usize = 256;

/// What a command does to a region. A kernel may use any part of its arguments, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    Writes,
    MayRead,
    MayWrite,
    /// A kernel has fine-grained memory, which it is meant to share with others while it runs.
    Shares,
}

impl Effect {
    pub(crate) fn is_write(self) -> bool {
        matches!(self, Self::Writes | Self::MayWrite)
    }

    pub(crate) fn is_certain(self) -> bool {
        matches!(self, Self::Reads | Self::Writes)
    }

    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Reads => "reads",
            Self::Writes => "writes",
            Self::MayRead => "may read",
            Self::MayWrite => "may write",
            Self::Shares => "may use",
        }
    }

    fn conflicts_with(self, other: Self) -> bool {
        (self.is_write() || other.is_write()) && self != Self::Shares && other != Self::Shares
    }

    /// Whether a race with `other` is one with this too, and as certain.
    fn implies(self, other: Self) -> bool {
        self.is_write() >= other.is_write() && self.is_certain() >= other.is_certain()
    }
}

/// `T` is what a report needs to know of it.
#[derive(Clone)]
pub(crate) struct Access<T> {
    pub(crate) command: Arc<Command>,
    pub(crate) region: Region,
    pub(crate) effect: Effect,
    pub(crate) about: T,
}

/// Two accesses in no order, by when they were enqueued.
pub(crate) struct Race<T> {
    pub(crate) earlier: Access<T>,
    pub(crate) later: Access<T>,
}

pub(crate) struct History<T>(VecDeque<Access<T>>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Clone> History<T> {
    /// Adds an access, and gives a race that it is in: a certain one if there is any.
    pub(crate) fn add(&mut self, order: &Order, new: Access<T>) -> Option<Race<T>> {
        if order.is_past(&new.command) {
            return None;
        }
        // Threads may add their commands in another order than they enqueued them.
        let is_ordered = |old: &Access<T>| {
            order.precedes(&old.command, &new.command) || order.precedes(&new.command, &old.command)
        };
        self.0.retain(|old| {
            let is_replaced = || {
                new.effect.implies(old.effect)
                    && new.region.covers(old.region)
                    && order.precedes(&old.command, &new.command)
            };
            !order.is_past(&old.command) && !is_replaced()
        });
        let rivals = self.0.iter().filter(|old| {
            old.effect.conflicts_with(new.effect)
                && !is_ordered(old)
                && old.region.overlaps(new.region)
        });
        let earlier = rivals.max_by_key(|old| old.effect.is_certain()).cloned();
        let race = earlier.map(|earlier| Race { earlier, later: new.clone() });
        if self.0.len() == MOST_ACCESSES {
            self.0.pop_front();
        }
        self.0.push_back(new);
        race
    }

    pub(crate) fn last(&self) -> Option<&Access<T>> {
        self.0.back()
    }

    /// The latest access that the host does not know to have ended.
    pub(crate) fn last_in_flight(&self, order: &Order) -> Option<&Access<T>> {
        self.0.iter().rfind(|access| !order.is_past(&access.command))
    }
}

/// The races in which a user event holds a command back. The host may yet put the two in order, by
/// waiting for the other before it sets the event.
pub(crate) struct Undecided<T>(Vec<Race<T>>);

impl<T> Default for Undecided<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Undecided<T> {
    /// Gives the race back if it is decided already.
    pub(crate) fn add(&mut self, order: &Order, race: Race<T>) -> Option<Race<T>> {
        if !is_held(order, &race) {
            return Some(race);
        }
        self.0.extend((self.0.len() < MOST_UNDECIDED).then_some(race));
        None
    }

    /// The races that are decided now that a user event is being set.
    pub(crate) fn decided(&mut self, order: &Order) -> Vec<Race<T>> {
        self.0.retain(|race| {
            !order.is_past(&race.earlier.command) && !order.is_past(&race.later.command)
        });
        self.0.extract_if(.., |race| !is_held(order, race)).collect()
    }
}

fn is_held<T>(order: &Order, race: &Race<T>) -> bool {
    order.is_held(&race.earlier.command) || order.is_held(&race.later.command)
}
