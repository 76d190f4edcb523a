//! The counts of findings, and of other things. They lie in the journal, so that a crash loses none.

use std::sync::atomic::Ordering::Relaxed;

use clmux_check_rules::Letter;
use clmux_kit::{Block, Journal, JsonList};

use super::json;

const TALLY: u32 = 1;
const COUNTER: u32 = 3;

/// What a finding counts as in the closing lines.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weight {
    Warning,
    Error,
    Folded,
}

/// How often one finding was made. Its words are the count, its weight, its key, its title, and its
/// end in the JSON file or 0.
#[derive(Clone, Copy)]
pub(super) struct Tally(Block);

impl Tally {
    /// A folded finding's title is its rule.
    pub(super) fn new(
        journal: &Journal,
        weight: Weight,
        key: u64,
        title: &str,
        json_end: Option<u64>,
    ) -> Self {
        let (title, block) = (journal.store_shared(title.as_bytes()), journal.allocate(TALLY, 5));
        block.store(&[1, weight as u64, key, title, json_end.unwrap_or(0)]);
        Self(block)
    }

    pub(super) fn count(self) {
        self.0[0].fetch_add(1, Relaxed);
    }
}

/// A number for the closing lines, which the command sums over all processes. Zero gets no line.
#[derive(Clone, Copy)]
pub(crate) struct Counter(Block);

impl Counter {
    pub(super) fn new(journal: &Journal, one: &str, many: &str) -> Self {
        let [one, many] = [one, many].map(|words| journal.store_shared(words.as_bytes()));
        let block = journal.allocate(COUNTER, 3);
        block.store(&[0, one, many]);
        Self(block)
    }

    pub(crate) fn add(self, amount: u64) {
        self.0[0].fetch_add(amount, Relaxed);
    }
}

pub(super) fn write_counts(journal: &Journal, list: &JsonList) {
    for [count, .., json_end] in journal.blocks(TALLY).into_iter().map(Block::load::<5>) {
        if count > 1 {
            json::set_count(list, json_end, count);
        }
    }
}

/// All that has been counted.
pub(super) fn letters(journal: &Journal) -> Vec<Letter> {
    let text = |id| journal.text(id).unwrap_or_default();
    let mut letters = Vec::new();
    for [times, weight, key, title] in journal.blocks(TALLY).into_iter().map(Block::load) {
        let (title, is_error) = (text(title), weight == Weight::Error as u64);
        letters.push(match weight == Weight::Folded as u64 {
            true => Letter::Folded { rule: title, times },
            false => Letter::Finding { key, title, is_error, times },
        });
    }
    for [amount, one, many] in journal.blocks(COUNTER).into_iter().map(Block::load) {
        if amount > 0 {
            letters.push(Letter::Count { amount, one: text(one), many: text(many) });
        }
    }
    letters
}
