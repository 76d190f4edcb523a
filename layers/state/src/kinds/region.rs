//! Sets of bytes that are rows in slices, as rectangles of buffers and images are.

use std::ops::Range;

/// Comparing two regions looks at no more rows than this.
const MOST_ROWS: usize = 1 << 14;

/// All arithmetic saturates, so a region that is far too large stays so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: u64,
    /// The bytes in a row, the rows in a slice, and the slices.
    size: [u64; 3],
    row_pitch: u64,
    slice_pitch: u64,
}

impl Region {
    pub fn linear(start: u64, length: u64) -> Self {
        Self::new([start, 0, 0], [length, 1, 1], [0, 0])
    }

    /// As OpenCL describes a rectangle. A pitch that is zero, or too small, leaves no gaps.
    pub fn new(origin: [u64; 3], size: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Self {
        let row_pitch = row_pitch.max(size[0]).max(1);
        let slice_pitch = slice_pitch.max(row_pitch.saturating_mul(size[1])).max(1);
        let pitched = Self { start: origin[0], size, row_pitch, slice_pitch };
        Self { start: pitched.row_start(origin[1], origin[2]), ..pitched }
    }

    pub fn moved(self, offset: u64) -> Self {
        Self { start: self.start.saturating_add(offset), ..self }
    }

    pub fn pitches(self) -> [u64; 2] {
        [self.row_pitch, self.slice_pitch]
    }

    /// How many bytes it has, without the gaps.
    pub fn length(self) -> u64 {
        self.size.into_iter().fold(1, u64::saturating_mul)
    }

    /// From its first byte to its last.
    pub fn span(self) -> Range<u64> {
        match self.size {
            _ if self.length() == 0 => self.start..self.start,
            [width, rows, slices] => {
                self.start..self.row_start(rows - 1, slices - 1).saturating_add(width)
            }
        }
    }

    /// Its stretches of bytes, in order.
    pub fn rows(self) -> impl Iterator<Item = Range<u64>> {
        let [width, rows, slices] = if self.is_solid() { [self.length(), 1, 1] } else { self.size };
        (0..slices).flat_map(move |slice| {
            (0..rows)
                .map(move |row| self.row_start(row, slice))
                .map(move |start| start..start.saturating_add(width))
        })
    }

    /// Whether some byte lies in both. For huge regions with gaps it may be a wrong no.
    pub fn overlaps(self, other: Self) -> bool {
        let (few, many) =
            if self.row_count() <= other.row_count() { (self, other) } else { (other, self) };
        meet(&self.span(), &other.span())
            && few.rows().take(MOST_ROWS).any(|row| many.has_any_of(&row))
    }

    /// Whether it has all of `other`. For a region with gaps it may be a wrong no.
    pub fn covers(self, other: Self) -> bool {
        let (own, others) = (self.span(), other.span());
        self == other || self.is_solid() && own.start <= others.start && others.end <= own.end
    }

    fn is_solid(self) -> bool {
        self.span().end - self.start == self.length()
    }

    fn row_count(self) -> u64 {
        if self.is_solid() { 1 } else { self.size[1].saturating_mul(self.size[2]) }
    }

    fn row_start(self, row: u64, slice: u64) -> u64 {
        let offset = row
            .saturating_mul(self.row_pitch)
            .saturating_add(slice.saturating_mul(self.slice_pitch));
        self.start.saturating_add(offset)
    }

    /// Only the row in which `bytes` begin, and the one after it, can decide that.
    fn has_any_of(self, bytes: &Range<u64>) -> bool {
        let [width, rows, slices] = self.size;
        let offset = bytes.start.saturating_sub(self.start);
        let slice = offset / self.slice_pitch;
        let row = (offset % self.slice_pitch / self.row_pitch).min(rows - 1);
        let next = if row + 1 < rows { (row + 1, slice) } else { (0, slice.saturating_add(1)) };
        [(row, slice), next].into_iter().any(|(row, slice)| {
            let start = self.row_start(row, slice);
            slice < slices && meet(&(start..start.saturating_add(width)), bytes)
        })
    }
}

/// Whether the two have a byte in common.
pub fn meet(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::array::{uniform2, uniform3};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A region, and its bytes by the specification's formula.
    fn small() -> impl Strategy<Value = (Region, BTreeSet<u64>)> {
        (uniform3(0..3_u64), uniform3(0..4_u64), uniform2(0..4_u64)).prop_map(
            |(origin, size, gaps)| {
                let row = size[0].max(1) + gaps[0];
                let slice = row * (size[1].max(1) + gaps[1]);
                let range = |axis: usize| origin[axis]..origin[axis] + size[axis];
                let rows = range(2).flat_map(|z| range(1).map(move |y| z * slice + y * row));
                let bytes = rows.flat_map(|start| range(0).map(move |x| start + x)).collect();
                (Region::new(origin, size, [row, slice]), bytes)
            },
        )
    }

    fn huge() -> impl Strategy<Value = Region> {
        let number = || prop_oneof![0..3_u64, u64::MAX - 2..=u64::MAX, any::<u64>()];
        (uniform3(number()), uniform3(number()), uniform2(number()))
            .prop_map(|(origin, size, pitches)| Region::new(origin, size, pitches))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn a_region_is_its_set_of_bytes((one, ones) in small(), (other, others) in small()) {
            prop_assert_eq!(&BTreeSet::from_iter(one.rows().flatten()), &ones);
            prop_assert_eq!(one.overlaps(other), !ones.is_disjoint(&others));
            prop_assert!(!one.covers(other) || ones.is_superset(&others));
        }

        #[test]
        fn no_size_overflows(one in huge(), other in huge()) {
            prop_assert!(!one.overlaps(other) || meet(&one.span(), &other.span()));
            prop_assert!(one.covers(one));
        }
    }
}
