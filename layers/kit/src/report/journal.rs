//! Memory that can be read after the process has died.
//!
//! It is a file in the supervisor's folder, mapped in chunks. Each chunk is a run of blocks, and
//! each block is a header, with its tag and its length, and then that many words. Only the same
//! library reads it, so the layout is no stored format.

#![forbid(unsafe_code)]

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use clmux_dispatch::sync::leak;
use clmux_os::mailbox::Message;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::commands::{self, short_name};
use super::output::complain;
use crate::os;

/// In words.
const CHUNK: usize = 1 << 14;

/// The kit's own tags.
pub(super) const THREAD: u32 = u32::MAX;
const TEXT: u32 = u32::MAX - 1;
/// The first block: the process, and whether the journal has been discarded.
const PROCESS: u32 = u32::MAX - 2;
pub(super) const COUNTS: u32 = u32::MAX - 4;
pub(super) const MODULE: u32 = u32::MAX - 3;
pub(super) const SITE: u32 = u32::MAX - 5;

pub(super) fn journal_ending() -> String {
    format!(".{}.journal", short_name())
}

/// Words that a layer changes as it goes, and that [`Layer::post_mortem`](crate::Layer::post_mortem)
/// can read however the process ends. With no supervisor it is ordinary memory.
///
/// Nothing is ever freed, so a layer reuses its blocks.
///
/// ```
/// # use clmux_kit::{Block, Journal, Setup};
/// # use std::sync::atomic::Ordering::Relaxed;
/// const LAUNCHES: u32 = 1;
///
/// fn start(setup: &mut Setup) -> Block {
///     setup.journal().allocate(LAUNCHES, 1)
/// }
///
/// fn post_mortem(journal: &'static Journal) -> bool {
///     for block in journal.blocks(LAUNCHES) {
///         eprintln!("process {} made {} launches", journal.process(), block[0].load(Relaxed));
///     }
///     false
/// }
/// ```
pub struct Journal {
    file: Option<PathBuf>,
    chunks: Mutex<Chunks>,
    /// The numbers of the bytes that are kept only once.
    shared: Mutex<FxHashMap<Box<[u8]>, u64>>,
}

#[derive(Default)]
struct Chunks {
    all: Vec<&'static [AtomicU64]>,
    /// What the last has to spare.
    free: &'static [AtomicU64],
    /// The file could not grow, so later chunks are ordinary memory.
    is_full: bool,
    /// The sorted ids of the blocks that a layer may have. It is empty for an ended process.
    open: Vec<u64>,
}

/// Some words of a [`Journal`], zero at first.
#[derive(Clone, Copy)]
pub struct Block {
    /// A number other than zero by which [`Journal::block`] finds it.
    pub id: u64,
    words: &'static [AtomicU64],
}

impl Block {
    /// Its words, which last as long as the process.
    pub fn words(self) -> &'static [AtomicU64] {
        self.words
    }

    /// The first `N` words. Those that it lacks are zero.
    pub fn load<const N: usize>(self) -> [u64; N] {
        std::array::from_fn(|index| self.words.get(index).map_or(0, |word| word.load(Relaxed)))
    }

    /// Sets the first words.
    pub fn store(self, values: &[u64]) {
        self.words.iter().zip(values).for_each(|(word, &value)| word.store(value, Relaxed));
    }
}

impl Deref for Block {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        self.words
    }
}

impl Journal {
    /// The most words that a block can have.
    pub const LONGEST_BLOCK: usize = CHUNK - 1;

    fn new(file: Option<PathBuf>, chunks: Chunks) -> Self {
        Self { file, chunks: Mutex::new(chunks), shared: Mutex::default() }
    }

    pub(crate) fn create() -> &'static Self {
        // The time tells apart the programs that one process runs in turn.
        let name = format!("{:020}-{}{}", os::now(), process::id(), journal_ending());
        let file = commands::folder().map(|folder| folder.join(name));
        let journal = leak(Self::new(file, Chunks::default()));
        commands::tell(Message::Opened);
        journal.allocate(PROCESS, 2).store(&[process::id().into()]);
        journal
    }

    pub(super) fn of_ended_process(path: &Path) -> Option<&'static Self> {
        let bytes = os::read_if_unmapped(path)?;
        let words =
            bytes.as_chunks().0.iter().map(|&word| AtomicU64::new(u64::from_ne_bytes(word)));
        let all = Vec::from_iter(words).leak().chunks(CHUNK).collect();
        Some(leak(Self::new(None, Chunks { all, ..Chunks::default() })))
    }

    /// The process that it belongs to.
    pub fn process(&self) -> u32 {
        self.blocks(PROCESS).first().map_or(0, |block| block.load::<1>()[0] as u32)
    }

    /// A new block. `tag` is any small number but zero that the layer chooses for such blocks.
    pub fn allocate(&self, tag: u32, length: usize) -> Block {
        assert!(tag != 0 && length <= Self::LONGEST_BLOCK);
        let mut chunks = self.chunks.lock();
        if chunks.free.len() <= length {
            self.grow(&mut chunks);
        }
        let id = (chunks.all.len() * CHUNK - chunks.free.len() + 1) as u64;
        let (block, rest) = chunks.free.split_at(length + 1);
        chunks.free = rest;
        if tag != THREAD {
            chunks.open.push(id);
        }
        block[0].store(u64::from(tag) << 32 | length as u64, Release);
        Block { id, words: &block[1..] }
    }

    fn grow(&self, chunks: &mut Chunks) {
        let shared = self.file.as_deref().filter(|_| !chunks.is_full).and_then(|file| {
            let chunk = os::share_words(file, chunks.all.len() * CHUNK, CHUNK);
            chunks.is_full = chunk.is_err();
            // The supervisor takes its folder away when the program that it started has ended.
            if let Some(error) =
                chunk.as_ref().err().filter(|_| file.parent().is_some_and(Path::exists))
            {
                complain(&format!("cannot write {file:?}: {error}; a crash will lose the reports"));
                self.discard_chunks(chunks);
            }
            chunk.ok()
        });
        chunks.free =
            shared.unwrap_or_else(|| Vec::from_iter((0..CHUNK).map(|_| AtomicU64::new(0))).leak());
        chunks.all.push(chunks.free);
    }

    /// The blocks that have this tag, oldest first.
    pub fn blocks(&self, tag: u32) -> Vec<Block> {
        if tag == THREAD { Vec::new() } else { self.all_blocks(tag) }
    }

    /// Those of threads are for the kit alone, which reads the pointers of a live call from them.
    pub(super) fn all_blocks(&self, tag: u32) -> Vec<Block> {
        let (mut found, count) = (Vec::new(), self.chunks.lock().all.len());
        for chunk in 0..count {
            let mut id = (chunk * CHUNK + 1) as u64;
            while let Some((its_tag, block)) =
                self.tagged(id).filter(|_| id <= ((chunk + 1) * CHUNK) as u64)
            {
                found.extend((its_tag == tag).then_some(block));
                id += block.len() as u64 + 1;
            }
        }
        found
    }

    /// The block with this [`Block::id`].
    pub fn block(&self, id: u64) -> Option<Block> {
        // Any other number could name a header that the layer has forged, and so reach any word.
        let chunks = self.chunks.lock();
        let is_open = chunks.open.is_empty() || chunks.open.binary_search(&id).is_ok();
        drop(chunks);
        self.tagged(id).filter(|_| is_open).map(|(_, block)| block)
    }

    /// A program that crashes may have written over anything, so nothing is taken on trust.
    fn tagged(&self, id: u64) -> Option<(u32, Block)> {
        let place = usize::try_from(id).ok()?.checked_sub(1)?;
        let chunk = *self.chunks.lock().all.get(place / CHUNK)?;
        let (header, rest) = chunk.get(place % CHUNK..)?.split_first()?;
        let header = Some(header.load(Acquire)).filter(|&header| header != 0)?;
        Some(((header >> 32) as u32, Block { id, words: rest.get(..header as u32 as usize)? }))
    }

    /// Keeps bytes, cut to what a block holds, and gives a number other than zero for them.
    pub fn store_bytes(&self, bytes: &[u8]) -> u64 {
        let bytes = &bytes[..bytes.len().min(8 * (Self::LONGEST_BLOCK - 1))];
        let block = self.allocate(TEXT, 1 + bytes.len().div_ceil(8));
        block[0].store(bytes.len() as u64, Relaxed);
        for (word, piece) in block[1..].iter().zip(bytes.chunks(8)) {
            let mut padded = [0; 8];
            padded[..piece.len()].copy_from_slice(piece);
            word.store(u64::from_ne_bytes(padded), Relaxed);
        }
        block.id
    }

    /// The same for bytes that come again and again, such as a name. They are kept once.
    pub fn store_shared(&self, bytes: &[u8]) -> u64 {
        let mut shared = self.shared.lock();
        if let Some(&id) = shared.get(bytes) {
            return id;
        }
        *shared.entry(bytes.into()).or_insert(self.store_bytes(bytes))
    }

    /// What [`Self::store_bytes`] gave this number for.
    pub fn bytes(&self, id: u64) -> Option<Vec<u8>> {
        let (length, words) = self.block(id)?.words.split_first()?;
        let bytes = words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes());
        Some(bytes.take(length.load(Relaxed) as usize).collect())
    }

    /// The same, as text.
    pub fn text(&self, id: u64) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(id)?).into_owned())
    }

    /// Keeps a path, as [`Self::store_shared`] does.
    pub fn store_path(&self, path: &Path) -> u64 {
        self.store_shared(path.as_os_str().as_encoded_bytes())
    }

    /// What [`Self::store_path`] gave this number for.
    pub fn path(&self, id: u64) -> Option<PathBuf> {
        Some(os::path_from(&self.bytes(id)?))
    }

    pub(crate) fn is_supervised(&self) -> bool {
        self.file.as_deref().is_some_and(Path::exists)
    }

    /// Tells the supervisor that this journal needs no examining.
    pub(crate) fn discard(&self) {
        self.discard_chunks(&self.chunks.lock());
        commands::tell(Message::Closed);
    }

    /// Windows keeps a file that is mapped, and a program may have lost the right to remove it.
    fn discard_chunks(&self, chunks: &Chunks) {
        chunks.all.first().inspect(|first| first[2].store(1, Relaxed));
        self.file.as_deref().map(fs::remove_file);
    }

    pub(super) fn is_discarded(&self) -> bool {
        self.blocks(PROCESS).first().is_none_or(|block| block.load::<2>()[1] != 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn in_memory(chunks: Chunks) -> Journal {
        Journal::new(None, chunks)
    }

    #[test]
    fn a_layer_cannot_reach_the_record_of_a_call_in_flight() {
        let journal = in_memory(Chunks::default());
        let (own, record) = (journal.allocate(7, 1), journal.allocate(THREAD, 4));
        own.store(&[7 << 32 | 5]);
        assert!(journal.block(own.id).is_some() && journal.block(own.id + 1).is_none());
        assert!(journal.block(record.id).is_none() && journal.blocks(THREAD).is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default() })]

        #[test]
        fn blocks_and_bytes_are_found_again(
            lengths in prop::collection::vec(prop_oneof![0..9_usize, CHUNK - 9..CHUNK], 1..12),
            bytes in prop::collection::vec(any::<u8>(), 0..40),
        ) {
            let journal = in_memory(Chunks::default());
            let stored = journal.store_bytes(&bytes);
            let made: Vec<_> = lengths.iter().map(|&length| (journal.allocate(7, length).id, length)).collect();
            prop_assert_eq!(Vec::from_iter(journal.blocks(7).iter().map(|block| (block.id, block.len()))), made);
            prop_assert_eq!(journal.bytes(stored), Some(bytes));
        }

        #[test]
        fn garbage_gives_no_more_than_was_there(words in prop::collection::vec(prop_oneof![any::<u64>(), 1_u64 << 32..(1 << 32) + 9], 0..50), id in 0..60_u64) {
            let all = vec![&*Vec::from_iter(words.iter().copied().map(AtomicU64::new)).leak()];
            let journal = in_memory(Chunks { all, ..Chunks::default() });
            prop_assert!(journal.blocks(1).iter().map(|block| block.len() + 1).sum::<usize>() <= words.len());
            prop_assert!(journal.bytes(id).is_none_or(|bytes| bytes.len() < 8 * words.len()));
        }
    }
}
