//! A set of numbers that takes bounded room.

use std::ops::Range;

use clmux_state::meet;
use smallvec::SmallVec;

const MOST: usize = 32;

/// Sorted ranges with gaps between them. When there are too many, the lowest gap is filled.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranges(SmallVec<[Range<u64>; 1]>);

impl Ranges {
    pub(super) fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().cloned()
    }

    pub(super) fn insert(&mut self, mut new: Range<u64>) {
        let first = self.0.partition_point(|range| range.end < new.start);
        let end = self.0.partition_point(|range| range.start <= new.end);
        for range in self.0.drain(first..end) {
            new = new.start.min(range.start)..new.end.max(range.end);
        }
        self.0.insert(first, new);
        if self.0.len() > MOST {
            self.0[0].end = self.0.remove(1).end;
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        other.iter().for_each(|range| self.insert(range));
    }

    /// Takes out `end` and all above it.
    pub(super) fn cut_at(&mut self, end: u64) {
        self.0.iter_mut().for_each(|range| range.end = range.end.min(end));
        self.0.retain(|range| !range.is_empty());
    }

    pub(super) fn covers(&self, wanted: Range<u64>) -> bool {
        wanted.is_empty()
            || self.iter().any(|range| range.start <= wanted.start && wanted.end <= range.end)
    }

    pub(super) fn meets(&self, other: &Range<u64>) -> bool {
        self.iter().any(|range| meet(&range, other))
    }
}
