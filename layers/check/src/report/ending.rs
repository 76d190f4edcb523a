//! The end of a process's report, which is made from its journal alone.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clmux_check_rules::Closing;
use clmux_kit::{Journal, JsonList, Output, complain, supervisor};
use clmux_state::Suspects;

use super::{json, tally};

/// The journal's block with the paths of the text and of the JSON, and whether there is a command.
const OUTPUTS: u32 = 2;

pub(super) fn note_outputs(
    journal: &Journal,
    output: &Output,
    json: Option<&JsonList>,
    has_command: bool,
) {
    let paths = [output.path(), json.and_then(JsonList::path)];
    let [text, json] = paths.map(|path| path.map_or(0, |path| journal.store_path(path)));
    journal.allocate(OUTPUTS, 3).store(&[text, json, has_command.into()]);
}

fn outputs(journal: &Journal) -> [u64; 3] {
    journal.blocks(OUTPUTS).first().map_or([0; 3], |block| block.load())
}

/// Puts the counts into the JSON file, tells the command, and gives the process's own closing lines.
pub(super) fn close(journal: &Journal, list: Option<&JsonList>) -> String {
    if let Some(list) = list {
        tally::write_counts(journal, list);
    }
    let [text_path, _, has_command] = outputs(journal);
    let (mut closing, mut is_told) = (Closing::default(), has_command != 0);
    for letter in tally::letters(journal) {
        is_told = is_told && supervisor::send_letter(&letter.to_line());
        closing.add(letter);
    }
    // On stderr, the command speaks for all processes.
    if closing.is_empty() || is_told && text_path == 0 {
        return String::new();
    }
    let (verdict, process) = (closing.verdict(), journal.process());
    let (repeats, counts) = (closing.repeats("  "), closing.counts("  "));
    format!("{}{verdict} in process {process}\n{repeats}{counts}", Closing::PREFIX)
}

/// Closes the report of a process that could not, and names what it was doing.
pub(crate) fn post_mortem(journal: &Journal) -> Result<(), String> {
    let [text_path, json_path, _] = outputs(journal);
    let (mut text, process) = (String::new(), journal.process());
    for call in journal.calls_in_flight() {
        _ = writeln!(text, "note: process {process} ended inside {}", call.function.name());
        if let Some(site) = call.site {
            _ = write!(text, "  at {site}\n{}", site.callers("    "));
        }
    }
    let suspects = Suspects::in_journal(journal);
    if !suspects.is_empty() {
        _ = write!(
            text,
            "note: process {process} ended with {}\n{}",
            suspects.title(),
            suspects.lines("  ")
        );
    }
    let reopen =
        |path: PathBuf| json::open(&without_patterns(&path)).inspect_err(|it| complain(it)).ok();
    text += &close(journal, journal.path(json_path).and_then(reopen).as_ref());
    if !text.is_empty() {
        Output::open_exactly(journal.path(text_path).as_deref())?.write(&text);
    }
    Ok(())
}

/// The name that expands to `path`.
fn without_patterns(path: &Path) -> PathBuf {
    let name = path.file_name().and_then(|name| name.to_str());
    name.map_or_else(|| path.into(), |name| path.with_file_name(name.replace('%', "%%")))
}
