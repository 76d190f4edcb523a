//! The host memory that non-blocking writes read, which must stay as it is until they have ended.
//!
//! It is hashed when the write is enqueued, and again when the host learns of the write's end, up
//! to which the program cannot know that the memory is free.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;

use clmux_kit::{Address, Site};
use clmux_state::{Region, meet};
use rustc_hash::{FxHashMap, FxHasher};

use super::clock::{Clock, Command, Stamp};
use super::ranges::Ranges;
use super::streams::Order;

const MOST_IN_FLIGHT: usize = 64;
/// Memory is hashed in pieces of at most this size.
const PIECE: u64 = 16 << 10;
/// How many writes from one place are hashed in `MANY_PIECES`. Later ones get `FEW_PIECES`.
const THOROUGH_WRITES: u32 = 8;
const MANY_PIECES: u64 = 4096;
const FEW_PIECES: u64 = 4;

/// A non-blocking write. `T` is what a report needs to know of it.
pub(crate) struct Upload<T> {
    pub(crate) command: Arc<Command>,
    pub(crate) address: Address,
    /// Counted from `address`.
    pub(crate) region: Region,
    pub(crate) about: T,
}

struct Hashed<T> {
    upload: Upload<T>,
    pieces: u64,
    hash: u64,
    /// A kernel that can reach any memory may have run meanwhile.
    is_exposed: bool,
}

/// A write whose memory has changed.
pub(crate) struct Change<T> {
    pub(crate) upload: Upload<T>,
    pub(crate) may_be_a_kernels: bool,
}

pub(crate) struct HostMemory<T> {
    uploads: VecDeque<Hashed<T>>,
    /// What commands in flight are writing to.
    downloads: VecDeque<(Stamp, Range<u64>)>,
    /// What a device may write to at any time.
    shared: Ranges,
    /// The launches in flight on devices that share all of the host's memory.
    far_reaching: Clock,
    writes_from: FxHashMap<Site, u32>,
    changed: Vec<Change<T>>,
}

impl<T> Default for HostMemory<T> {
    fn default() -> Self {
        Self {
            uploads: VecDeque::new(),
            downloads: VecDeque::new(),
            shared: Ranges::default(),
            far_reaching: Clock::default(),
            writes_from: FxHashMap::default(),
            changed: Vec::new(),
        }
    }
}

impl<T> HostMemory<T> {
    pub(crate) fn watch(&mut self, order: &Order, site: Site, upload: Upload<T>) {
        let span = upload.span();
        self.downloads.retain(|download| !order.has_ended(download.0));
        if order.is_past(&upload.command)
            || self.shared.meets(&span)
            || self.downloads.iter().any(|download| meet(&download.1, &span))
        {
            return;
        }
        let writes = self.writes_from.entry(site).or_default();
        *writes = writes.saturating_add(1);
        let pieces = if *writes <= THOROUGH_WRITES { MANY_PIECES } else { FEW_PIECES };
        order.trim(&mut self.far_reaching);
        let is_exposed = !self.far_reaching.streams.is_empty() || self.far_reaching.is_doubtful();
        if let Some(hash) = upload.hash(pieces) {
            self.uploads.push_back(Hashed { upload, pieces, hash, is_exposed });
        }
        let mut surplus = self.uploads.len().saturating_sub(MOST_IN_FLIGHT);
        self.compare(|_| std::mem::take(&mut surplus) > 0);
    }

    /// A command is about to be enqueued that may rightly change these bytes.
    pub(crate) fn expect_change(&mut self, order: &Order, stamp: Stamp, span: Range<u64>) {
        self.compare(|upload| meet(&upload.span(), &span));
        self.downloads.retain(|download| !order.has_ended(download.0));
        self.downloads.push_back((stamp, span));
        if self.downloads.len() > MOST_IN_FLIGHT
            && let Some((_, oldest)) = self.downloads.pop_front()
        {
            self.shared.insert(oldest);
        }
    }

    /// A kernel is about to be enqueued that could change any byte, if it were given the address.
    pub(crate) fn expect_any_change(&mut self, order: &Order, stamp: Stamp) {
        order.trim(&mut self.far_reaching);
        self.far_reaching.insert(stamp);
        for hashed in &mut self.uploads {
            hashed.is_exposed = true;
        }
    }

    /// From now on a device may write to these bytes.
    pub(crate) fn share(&mut self, span: Range<u64>) {
        self.compare(|upload| meet(&upload.span(), &span));
        self.shared.insert(span);
    }

    /// Takes a last look at the memory of the writes that the host may now think are over.
    pub(crate) fn compare_past(&mut self, order: &Order) {
        self.compare(|upload| order.is_past(&upload.command));
    }

    /// The writes whose memory has been found changed.
    pub(crate) fn take_changed(&mut self) -> Vec<Change<T>> {
        std::mem::take(&mut self.changed)
    }

    /// Takes a last look at the memory of some writes.
    pub(crate) fn compare(&mut self, mut is_due: impl FnMut(&Upload<T>) -> bool) {
        for _ in 0..self.uploads.len() {
            match self.uploads.pop_front() {
                Some(old) if !is_due(&old.upload) => self.uploads.push_back(old),
                Some(old) if old.upload.hash(old.pieces) != Some(old.hash) => self
                    .changed
                    .push(Change { upload: old.upload, may_be_a_kernels: old.is_exposed }),
                _ => {}
            }
        }
    }
}

impl<T> Upload<T> {
    fn span(&self) -> Range<u64> {
        self.region.moved(self.address.address() as u64).span()
    }

    /// Of about `most` pieces, spread evenly from the first to the last. `None` if the memory is gone.
    fn hash(&self, most: u64) -> Option<u64> {
        let pieces = || {
            self.region.rows().flat_map(|row| {
                row.clone()
                    .step_by(PIECE as usize)
                    .map(move |start| start..row.end.min(start + PIECE))
            })
        };
        let count = pieces().count();
        let step = count.div_ceil(most as usize);
        let (mut hasher, mut bytes) = (FxHasher::default(), Vec::new());
        for (_, piece) in
            pieces().enumerate().filter(|(index, _)| index % step == 0 || index + 1 == count)
        {
            bytes.resize((piece.end - piece.start) as usize, 0);
            self.address.read_into(piece.start as usize, &mut bytes)?;
            hasher.write(&bytes);
        }
        Some(hasher.finish())
    }
}
