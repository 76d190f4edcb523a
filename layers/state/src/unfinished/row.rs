//! One launch in the journal. The block is used again for another.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use clmux_kit::{Block, Journal};

/// The tools' own tags are lower.
const TAG: u32 = 100;
/// The launch's place among all, or zero while the block is free.
const SERIAL: usize = 0;
/// How many launches before it on its queue have had to give up their blocks.
const EARLIER: usize = 1;
const KERNEL_NUMBER: usize = 2;
const LIKENESS: usize = 3;
const LENGTH: usize = LIKENESS + 11;

/// What launches have in common that a report tells of together.
#[derive(Clone, Copy, PartialEq)]
pub struct Likeness {
    /// These two are numbers in the journal.
    pub name: u64,
    pub site: u64,
    /// Zero if it is not known.
    pub source: u64,
    pub is_from_binary: bool,
    pub queue: u64,
    /// Zero for each dimension that was not given.
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
}

pub(super) struct Contents {
    pub(super) serial: u64,
    pub(super) earlier: u64,
    pub(super) kernel_number: u64,
    pub(super) likeness: Likeness,
}

#[derive(Clone, Copy)]
pub(super) struct Row(Block);

impl Row {
    pub(super) fn new(journal: &Journal) -> Self {
        Self(journal.allocate(TAG, LENGTH))
    }

    /// Of those that are in use, in no order.
    pub(super) fn all(journal: &Journal) -> Vec<Contents> {
        journal.blocks(TAG).into_iter().filter_map(|block| Self(block).contents()).collect()
    }

    #[inline]
    pub(super) fn fill(self, serial: u64, kernel_number: u64, likeness: &Likeness) {
        let Likeness { name, site, source, is_from_binary, queue, .. } = *likeness;
        let ([gx, gy, gz], [lx, ly, lz]) = (likeness.global_size, likeness.local_size);
        let from_binary = is_from_binary.into();
        let values =
            [0, 0, kernel_number, name, site, source, from_binary, queue, gx, gy, gz, lx, ly, lz];
        // With a known length, the loop is unrolled.
        let Some(words) = self.0.first_chunk::<LENGTH>() else { return };
        for (word, value) in words.iter().zip(&values) {
            word.store(*value, Relaxed);
        }
        words[SERIAL].store(serial, Release);
    }

    fn contents(self) -> Option<Contents> {
        let serial = self.0.get(SERIAL)?.load(Acquire);
        let words = self.0.load::<LENGTH>();
        let [.., name, site, source, from_binary, queue, gx, gy, gz, lx, ly, lz] = words;
        let (is_from_binary, global_size, local_size) =
            (from_binary != 0, [gx, gy, gz], [lx, ly, lz]);
        let likeness =
            Likeness { name, site, source, is_from_binary, queue, global_size, local_size };
        let (earlier, kernel_number) = (words[EARLIER], words[KERNEL_NUMBER]);
        (serial != 0).then_some(Contents { serial, earlier, kernel_number, likeness })
    }

    /// Counts the launch of `older`, and those that it stood for.
    pub(super) fn stand_for(self, older: Self) {
        self.0[EARLIER].fetch_add(older.0[EARLIER].load(Relaxed) + 1, Relaxed);
    }

    pub(super) fn clear(self) {
        self.0[SERIAL].store(0, Relaxed);
    }
}
