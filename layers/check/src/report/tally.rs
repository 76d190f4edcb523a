//! How often each finding was made. It lies in the journal, so that a crash loses no count.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::text::counted;
use clmux_kit::{Block, Journal, JsonList};

use super::json;

const TAG: u32 = 1;

/// Its words are the count, whether it is an error, its title, and its end in the JSON file or 0.
#[derive(Clone, Copy)]
pub(super) struct Tally(Block);

impl Tally {
    pub(super) fn new(
        journal: &Journal,
        is_error: bool,
        title: &str,
        json_end: Option<u64>,
    ) -> Self {
        let block = journal.allocate(TAG, 4);
        block.store(&[
            1,
            is_error.into(),
            journal.store_bytes(title.as_bytes()),
            json_end.unwrap_or(0),
        ]);
        Self(block)
    }

    pub(super) fn count(self) {
        self.0[0].fetch_add(1, Relaxed);
    }
}

/// Puts the counts into the JSON file, and gives the closing lines, which are none without a finding.
pub(super) fn close(journal: &Journal, list: Option<&JsonList>) -> String {
    let tallies = Vec::from_iter(journal.blocks(TAG).into_iter().map(Block::load::<4>));
    if tallies.is_empty() {
        return String::new();
    }
    let errors = tallies.iter().filter(|[_, is_error, ..]| *is_error != 0).count() as u64;
    let warnings = counted(tallies.len() as u64 - errors, "warning");
    let mut text = format!(
        "clmux check: {} and {warnings} in process {}\n",
        counted(errors, "error"),
        journal.process()
    );
    for [count, _, title, json_end] in tallies.into_iter().filter(|[count, ..]| *count > 1) {
        _ = writeln!(text, "  {count} times: {}", journal.text(title).unwrap_or_default());
        list.inspect(|list| json::set_count(list, json_end, count));
    }
    text
}
