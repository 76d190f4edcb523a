//! Recognising bytes that have been uploaded before.
//!
//! To read them all would take longer than the upload. So a glance at a few comes first, and only
//! what looks familiar is read whole.

use std::hash::Hasher;

use clmux_kit::{Address, Device};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHasher};

/// A smaller upload would be slowed too much even by the glance.
const SMALLEST: usize = 32 << 10;
const GLANCE: usize = 256;
const PIECE: usize = 64 << 10;
/// Beyond so many, all are forgotten.
const MOST_KNOWN: usize = 1024;
/// After so many repeats in a row, only one in so many is read.
const TRUSTED: u64 = 8;
/// Bytes that looked the same and were not, so many times in a row, are read no more.
const MOST_MISSES: u64 = 3;

/// The number of a context, and a device if the call names one. Each needs its own copy.
pub(super) type Target = (u64, Device);

/// By the hash of a glance.
#[derive(Default)]
pub(super) struct Uploads(Mutex<FxHashMap<(u64, Target), Known>>);

#[derive(Clone, Copy, Default)]
struct Known {
    whole: Option<u64>,
    /// How many launches the process had made by the last such upload.
    launches: u64,
    repeats: u64,
    misses: u64,
}

impl Uploads {
    /// A repeat needs a launch since the last time: without one, the program is filling several
    /// buffers alike, or measuring the transfer.
    pub(super) fn is_repeat(
        &self,
        address: Address,
        size: usize,
        to: Target,
        launches: u64,
    ) -> bool {
        let Some(glance) = glance(address, size).map(|it| (it, to)) else { return false };
        let earlier = self.0.lock().get(&glance).copied();
        let mut known = earlier.unwrap_or_default();
        let is_repeat =
            earlier.is_some_and(|it| it.launches != launches) && known.compare(address, size);
        let mut all = self.0.lock();
        if all.len() >= MOST_KNOWN {
            all.clear();
        }
        all.insert(glance, Known { launches, ..known });
        is_repeat
    }
}

impl Known {
    fn compare(&mut self, address: Address, size: usize) -> bool {
        if self.misses > MOST_MISSES {
            return false;
        }
        if self.repeats < TRUSTED || self.repeats.is_multiple_of(TRUSTED) {
            let whole = hash_whole(address, size);
            if whole.is_none() || whole != self.whole {
                *self = Self { whole, repeats: 0, misses: self.misses + 1, ..*self };
                return false;
            }
        }
        *self = Self { repeats: self.repeats + 1, misses: 0, ..*self };
        true
    }
}

fn glance(address: Address, size: usize) -> Option<u64> {
    if size < SMALLEST {
        return None;
    }
    let (mut hasher, mut bytes) = (FxHasher::with_seed(size), [0; GLANCE]);
    for offset in [0, size / 2] {
        address.read_into(offset, &mut bytes)?;
        hasher.write(&bytes);
    }
    Some(hasher.finish())
}

fn hash_whole(address: Address, size: usize) -> Option<u64> {
    let (mut hasher, mut room) = (FxHasher::default(), vec![0; PIECE]);
    for offset in (0..size).step_by(PIECE) {
        let piece = &mut room[..PIECE.min(size - offset)];
        address.read_into(offset, piece)?;
        hasher.write(piece);
    }
    Some(hasher.finish())
}
