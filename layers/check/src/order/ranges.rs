//! A set of numbers that takes bounded room.

use std::ops::Range;

use clmux_state::meet;
use smallvec::SmallVec;

const MOST: usize = 32;

/// Sorted ranges with gaps between them. When there are too many, the lowest gap is filled.
#[derive(Debug, Default)]
pub(super) struct Ranges(SmallVec<[Range<u64>; 1]>);

impl Clone for Ranges {
    /// Each command copies some, and nearly all have one range.
    #[inline]
    fn clone(&self) -> Self {
        match &self.0[..] {
            [only] => Self::from(only.clone()),
            _ => Self(self.0.clone()),
        }
    }
}

impl From<Range<u64>> for Ranges {
    fn from(only: Range<u64>) -> Self {
        Self(SmallVec::from_buf([only]))
    }
}

impl Ranges {
    pub(super) fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().cloned()
    }

    pub(super) fn insert(&mut self, mut new: Range<u64>) {
        if let Some(last) = self.0.last_mut()
            && (last.start..=last.end).contains(&new.start)
        {
            last.end = last.end.max(new.end);
            return;
        }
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
