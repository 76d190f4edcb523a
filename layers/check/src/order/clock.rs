//! Vector clocks: the sets of commands that must end before another begins.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::ranges::Ranges;

/// What commands are counted in. A user event is a stream with one command, which the host ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stream {
    Queue(u64),
    UserEvent(u64),
}

/// A command's place in its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp {
    pub(crate) stream: Stream,
    pub(crate) index: u64,
}

pub(crate) struct Command {
    pub(crate) stamp: Stamp,
    /// Its place among the commands of all streams.
    pub(crate) serial: u64,
    /// Itself, and all that comes before it.
    pub(crate) clock: Clock,
    /// It has ended when its call returns, though that is no blocking one.
    pub(crate) runs_in_caller: bool,
    pub(super) is_doubtful: bool,
}

#[derive(Default)]
pub(crate) struct Clock {
    pub(super) streams: SmallVec<[(Stream, Ranges); 2]>,
    /// It lacks commands that it should have, until the flag says that those have ended.
    doubt: Option<Arc<AtomicBool>>,
}

impl Clone for Clock {
    /// A derived one takes several times as long for the usual single stream.
    #[inline]
    fn clone(&self) -> Self {
        let mut streams = SmallVec::new();
        self.streams.iter().for_each(|entry| streams.push(entry.clone()));
        Self { streams, doubt: self.doubt.clone() }
    }
}

impl Clock {
    pub(crate) fn stamps(&self) -> impl Iterator<Item = Range<Stamp>> {
        self.streams.iter().flat_map(|&(stream, ref ranges)| {
            ranges.iter().map(move |range| {
                Stamp { stream, index: range.start }..Stamp { stream, index: range.end }
            })
        })
    }

    /// What comes before the command that this is the clock of.
    pub(crate) fn without(&self, own: Stamp) -> Self {
        let mut before = self.clone();
        before.ranges_of(own.stream).cut_at(own.index);
        before
    }

    pub(super) fn contains(&self, stamp: Stamp) -> bool {
        self.streams.iter().any(|(stream, ranges)| {
            *stream == stamp.stream && ranges.covers(stamp.index..stamp.index + 1)
        })
    }

    pub(super) fn insert(&mut self, stamp: Stamp) {
        self.ranges_of(stamp.stream).insert(stamp.index..stamp.index + 1);
    }

    pub(super) fn join(&mut self, other: &Self) {
        other.streams.iter().for_each(|(stream, ranges)| self.ranges_of(*stream).add(ranges));
        match (self.open_doubt(), other.open_doubt()) {
            (Some(own), Some(others)) if !Arc::ptr_eq(own, others) => self.cast_doubt(),
            (None, others) => self.doubt = others.cloned(),
            _ => {}
        }
    }

    pub(super) fn cast_doubt(&mut self) {
        self.doubt = Some(Arc::default());
    }

    pub(super) fn is_doubtful(&self) -> bool {
        self.open_doubt().is_some()
    }

    /// Notes that its commands have ended, and says whether unknown ones may be among them.
    pub(super) fn settle_doubt(&self) -> bool {
        self.doubt.as_ref().is_some_and(|is_settled| !is_settled.swap(true, Relaxed))
    }

    fn open_doubt(&self) -> Option<&Arc<AtomicBool>> {
        self.doubt.as_ref().filter(|is_settled| !is_settled.load(Relaxed))
    }

    fn ranges_of(&mut self, stream: Stream) -> &mut Ranges {
        let place = self.streams.iter().position(|entry| entry.0 == stream).unwrap_or_else(|| {
            self.streams.push((stream, Ranges::default()));
            self.streams.len() - 1
        });
        &mut self.streams[place].1
    }
}
