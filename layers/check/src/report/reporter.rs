//! Writing each finding once for its place, at once.

use std::sync::Once;

use clmux_check_rules::{Letter, Note, Rule, Subject, SuspectFrame};
use clmux_kit::settings::path;
use clmux_kit::{Frame, Journal, JsonList, Output, Setup, break_into_debugger, supervisor};
use clmux_state::{KernelId, hash_of};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::finding::{Caller, Finding};
use super::settings::Settings;
use super::tally::{Counter, Tally, Weight};
use super::{ending, json};

/// Only a program that makes up kernels without end has more, and those share one count.
const MOST_FINDINGS: usize = 10_000;
/// The command gets so many bytes of a finding's text, which may have a compiler's whole log.
const LONGEST_TEXT: usize = 1 << 14;

pub(crate) struct Reporter {
    settings: Settings,
    /// What each suppression has silenced.
    silenced: Vec<Counter>,
    output: Output,
    json: Option<JsonList>,
    journal: &'static Journal,
    seen: Mutex<Seen>,
    first_device: Once,
}

#[derive(Default)]
struct Seen {
    tallies: FxHashMap<Key, Tally>,
    notes: Vec<Note>,
    records: usize,
}

/// What tells one finding from another.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    rule: Rule,
    caller: Caller,
    is_folded: bool,
    /// The kernel, and the finding's key within that.
    within: Option<(Option<KernelId>, u64)>,
}

/// A finding that has just been written, and was not only counted.
#[derive(Clone, Copy)]
pub(crate) struct Written(usize);

impl Reporter {
    pub(crate) fn from_environment(setup: &mut Setup) -> Result<Self, String> {
        let settings = Settings::read()?;
        let output = Output::open(path("CLMUX_CHECK_FILE").as_deref())?;
        let json = path("CLMUX_CHECK_JSON").as_deref().map(json::open).transpose()?;
        Ok(Self::new(setup.journal(), settings, output, json))
    }

    pub(crate) fn for_child(&self, setup: &mut Setup) -> Result<Self, String> {
        let json = self.json.as_ref().map(JsonList::for_child).transpose()?;
        Ok(Self::new(setup.journal(), self.settings.clone(), self.output.for_child()?, json))
    }

    fn new(
        journal: &'static Journal,
        settings: Settings,
        output: Output,
        json: Option<JsonList>,
    ) -> Self {
        ending::note_outputs(journal, &output, json.as_ref(), settings.shares_stderr.is_some());
        let (silenced, seen, first_device) = (Vec::new(), Mutex::default(), Once::new());
        let mut new = Self { settings, silenced, output, json, journal, seen, first_device };
        let places = new.settings.suppressions.iter().map(|suppression| &suppression.place);
        let counter = |place| {
            let words = |subject| format!("{subject} suppressed by {place}");
            new.counter(&words("finding was"), &words("findings were"))
        };
        new.silenced = places.map(counter).collect();
        new
    }

    pub(crate) fn wants(&self, rule: Rule) -> bool {
        !self.settings.disabled.contains(rule)
    }

    pub(crate) fn seeks_nan(&self) -> bool {
        self.settings.seeks_nan
    }

    /// A new count for the closing lines, with the words that follow a 1 and any other number.
    pub(crate) fn counter(&self, one: &str, many: &str) -> Counter {
        Counter::new(self.journal, one, many)
    }

    /// Any thread may do this, at any time after the call.
    pub(crate) fn report(&self, caller: Caller, finding: &Finding) -> Option<Written> {
        if !self.wants(finding.rule) {
            return None;
        }
        if let Some(silenced) = self.silencer(caller, finding) {
            silenced.add(1);
            return None;
        }
        let written = self.write_or_count(caller, finding)?;
        if self.settings.breaks && !break_into_debugger() {
            self.note(Note::NoDebugger);
        }
        Some(written)
    }

    fn silencer(&self, caller: Caller, finding: &Finding) -> Option<Counter> {
        let (rule, suppressions) = (finding.rule, &self.settings.suppressions);
        if !suppressions.iter().any(|it| it.has_rule(rule)) {
            return None;
        }
        let suspect = |frame: &Frame| SuspectFrame {
            function: frame.function(),
            file: frame.line().map(|(file, _)| file),
            module: frame.module(),
            is_users: frame.is_users(),
        };
        let stack = &Vec::from_iter(caller.site.frames().iter().map(suspect));
        let subject = Subject { rule, kernel: finding.kernel.as_ref().map(|it| &*it.name), stack };
        Some(self.silenced[suppressions.iter().position(|it| it.silences(&subject))?])
    }

    fn write_or_count(&self, caller: Caller, finding: &Finding) -> Option<Written> {
        let (rule, is_folded) = (finding.rule, finding.is_folded && !self.settings.is_verbose);
        let mut key =
            Key { rule, caller, is_folded, within: Some((finding.kernel.clone(), finding.key)) };
        let mut seen = self.seen.lock();
        let is_full = seen.tallies.len() >= MOST_FINDINGS && !seen.tallies.contains_key(&key);
        // A program that disregards a limit does so for all its kernels.
        if is_full || finding.is_folded {
            key.within = None;
        }
        if let Some(tally) = seen.tallies.get(&key) {
            tally.count();
            return None;
        }
        let json_end = self.json.as_ref().and_then(|list| json::add(list, caller, finding));
        if is_folded {
            seen.tallies
                .insert(key, Tally::new(self.journal, Weight::Folded, 0, rule.name(), json_end));
            return None;
        }

        let (is_error, shared_key) = (finding.is_error(), key.in_any_process());
        if is_error {
            supervisor::note_failure();
        }
        self.write(shared_key, finding.text(caller));
        let title = format!("{} in {} at {}", rule.name(), caller.function.name(), caller.site);
        let weight = if is_error { Weight::Error } else { Weight::Warning };
        seen.tallies.insert(key, Tally::new(self.journal, weight, shared_key, &title, json_end));
        // The process may outlive the command.
        self.send(&Letter::Finding { key: shared_key, title, is_error, times: 0 });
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
            self.write(hash_of(note.text()), format!("{}{}\n", Note::PREFIX, note.text()));
        }
    }

    /// A run in which no process gets a device has checked nothing.
    pub(crate) fn note_device(&self) {
        self.first_device.call_once(|| self.send(&Letter::HasDevice));
    }

    pub(crate) fn finish(&self) {
        self.output.write(&ending::close(self.journal, self.json.as_ref()));
    }

    /// The command gets a copy of what a test runner may have swallowed.
    fn write(&self, key: u64, mut text: String) {
        self.output.write(&text);
        if self.output.path().is_none() && self.settings.shares_stderr == Some(false) {
            if text.len() > LONGEST_TEXT {
                text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "...\n");
            }
            self.send(&Letter::Unshown { key, text });
        }
    }

    fn send(&self, letter: &Letter) {
        if self.settings.shares_stderr.is_some() {
            supervisor::send_letter(&letter.to_line());
        }
    }
}

impl Key {
    /// A site's own hash is its address.
    fn in_any_process(&self) -> u64 {
        let frame = self.caller.site.frame();
        hash_of((self.rule, self.caller.function, frame.line(), frame.offset(), &self.within))
    }
}
