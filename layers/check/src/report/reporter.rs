//! Writing each finding once for its place, at once.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clmux_check_rules::{Note, Rule, RuleSet};
use clmux_kit::{Journal, JsonList, Output, Setup, complain, settings, supervisor};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::finding::{Caller, Finding};
use super::json;
use super::tally::{self, Tally};

/// The journal's block with the paths of the text and of the JSON.
const PATHS: u32 = 2;
/// Only a program that makes up kernels without end has more, and those share one count.
const MOST_FINDINGS: usize = 10_000;

pub(crate) struct Reporter {
    disabled: RuleSet,
    output: Output,
    json: Option<JsonList>,
    journal: &'static Journal,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    tallies: FxHashMap<(Rule, Caller, Option<Arc<str>>), Tally>,
    notes: Vec<Note>,
    records: usize,
}

/// A finding that has just been written, and was not only counted.
#[derive(Clone, Copy)]
pub(crate) struct Written(usize);

impl Reporter {
    pub(crate) fn from_environment(setup: &mut Setup) -> Result<Self, String> {
        let disabled = RuleSet::parse(&settings::text("CLMUX_CHECK_DISABLE").unwrap_or_default());
        let disabled = disabled.map_err(|reason| format!("CLMUX_CHECK_DISABLE: {reason}"))?;
        let output = Output::open(settings::path("CLMUX_CHECK_FILE").as_deref())?;
        let json = settings::path("CLMUX_CHECK_JSON").as_deref().map(json::open).transpose()?;
        Ok(Self::new(setup.journal(), disabled, output, json))
    }

    pub(crate) fn for_child(&self, setup: &mut Setup) -> Result<Self, String> {
        let json = self.json.as_ref().map(JsonList::for_child).transpose()?;
        Ok(Self::new(setup.journal(), self.disabled, self.output.for_child()?, json))
    }

    fn new(
        journal: &'static Journal,
        disabled: RuleSet,
        output: Output,
        json: Option<JsonList>,
    ) -> Self {
        let paths = [output.path(), json.as_ref().and_then(JsonList::path)];
        journal
            .allocate(PATHS, 2)
            .store(&paths.map(|path| path.map_or(0, |path| journal.store_path(path))));
        Self { disabled, output, json, journal, seen: Mutex::default() }
    }

    pub(crate) fn wants(&self, rule: Rule) -> bool {
        !self.disabled.contains(rule)
    }

    pub(crate) fn report(&self, caller: Caller, finding: &Finding) -> Option<Written> {
        if !self.wants(finding.rule) {
            return None;
        }
        let mut seen = self.seen.lock();
        let mut key = (finding.rule, caller, finding.kernel.clone());
        let is_full = seen.tallies.len() >= MOST_FINDINGS && !seen.tallies.contains_key(&key);
        // A program that disregards such a limit does so for all its kernels.
        if is_full || finding.rule == Rule::KernelLimit {
            key.2 = None;
        }
        if let Some(tally) = seen.tallies.get(&key) {
            tally.count();
            return None;
        }
        if finding.is_error() {
            supervisor::note_failure();
        }
        self.output.write(&finding.text(caller));
        let json_end = self.json.as_ref().and_then(|list| json::add(list, caller, finding));
        let title =
            format!("{} in {} at {}", finding.rule.name(), caller.function.name(), caller.site);
        seen.tallies.insert(key, Tally::new(self.journal, finding.is_error(), &title, json_end));
        seen.records += 1;
        Some(Written(seen.records))
    }

    /// Adds a line to a finding, unless something else has been written since.
    pub(crate) fn add_line(&self, to: Written, line: &str) {
        let seen = self.seen.lock();
        if seen.records == to.0 {
            self.output.write(&format!("  {line}\n"));
        }
    }

    /// Says, once, that a check is not being made.
    pub(crate) fn note(&self, note: Note) {
        let mut seen = self.seen.lock();
        if !seen.notes.contains(&note) {
            seen.notes.push(note);
            seen.records += 1;
            self.output.write(&format!("{}{}\n", Note::PREFIX, note.text()));
        }
    }

    pub(crate) fn finish(&self) {
        self.output.write(&tally::close(self.journal, self.json.as_ref()));
    }
}

/// Closes the report of a process that could not, and names the calls that it was in.
pub(crate) fn post_mortem(journal: &Journal) -> Result<(), String> {
    let paths = journal.blocks(PATHS).first().map_or([0; 2], |block| block.load());
    let [text_path, json_path] = paths.map(|id| journal.path(id));
    let reopen =
        |path: &Path| json::open(&without_patterns(path)).inspect_err(|it| complain(it)).ok();
    let mut text = String::new();
    for call in journal.calls_in_flight() {
        _ = writeln!(
            text,
            "note: process {} ended inside {}",
            journal.process(),
            call.function.name()
        );
        call.site.inspect(|site| _ = writeln!(text, "  at {site}"));
    }
    text += &tally::close(journal, json_path.as_deref().and_then(reopen).as_ref());
    if !text.is_empty() {
        Output::open_exactly(text_path.as_deref())?.write(&text);
    }
    Ok(())
}

/// The name that expands to `path`.
fn without_patterns(path: &Path) -> PathBuf {
    let name = path.file_name().and_then(|name| name.to_str());
    name.map_or_else(|| path.into(), |name| path.with_file_name(name.replace('%', "%%")))
}
