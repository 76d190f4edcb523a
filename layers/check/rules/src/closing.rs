//! What the layer tells the command, and the closing lines that either makes of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use serde::{Deserialize, Serialize};

/// Only a layer and the command of one prefix exchange these, so they are no stored format.
#[derive(Serialize, Deserialize)]
pub enum Letter {
    /// A process has got a device, so there is something to check.
    HasDevice,
    /// It is sent with no `times` when it is first made, and again at the process's end.
    Finding {
        /// The same in each process that makes this mistake.
        key: u64,
        /// As in `argument-size in clSetKernelArg at main (blur.c:41)`.
        title: String,
        is_error: bool,
        times: u64,
    },
    /// A finding or a note that went to another stderr than the command's.
    Unshown { key: u64, text: String },
    /// Findings that are only counted.
    Folded { rule: String, times: u64 },
    /// A number, with what follows it if it is 1, and otherwise.
    Count { amount: u64, one: String, many: String },
}

impl Letter {
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn from_line(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }
}

/// The sum of some letters, from one process or from all.
#[derive(Default)]
pub struct Closing {
    pub has_device: bool,
    /// Each text once, in the order of their arrival.
    pub unshown: String,
    unshown_keys: HashSet<u64>,
    findings: Vec<Row>,
    rows_by_key: HashMap<u64, usize>,
    folded: BTreeMap<String, u64>,
    counts: Vec<([String; 2], u64)>,
}

struct Row {
    title: String,
    is_error: bool,
    times: u64,
}

impl Closing {
    /// What a verdict begins with.
    pub const PREFIX: &str = "clmux check: ";

    pub fn add(&mut self, letter: Letter) {
        match letter {
            Letter::HasDevice => self.has_device = true,
            Letter::Finding { key, title, is_error, times } => {
                let index = *self.rows_by_key.entry(key).or_insert(self.findings.len());
                match self.findings.get_mut(index) {
                    Some(row) => row.times = row.times.saturating_add(times),
                    None => self.findings.push(Row { title, is_error, times }),
                }
            }
            Letter::Unshown { key, text } => {
                if self.unshown_keys.insert(key) {
                    self.unshown += &text;
                }
            }
            Letter::Folded { rule, times } => {
                let sum = self.folded.entry(rule).or_default();
                *sum = sum.saturating_add(times);
            }
            Letter::Count { amount, one, many } => {
                let words = [one, many];
                match self.counts.iter_mut().find(|(known, _)| *known == words) {
                    Some((_, sum)) => *sum = sum.saturating_add(amount),
                    None => self.counts.push((words, amount)),
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.folded.is_empty() && self.counts.is_empty()
    }

    /// `2 errors and 1 warning`
    pub fn verdict(&self) -> String {
        let errors = self.findings.iter().filter(|row| row.is_error).count() as u64;
        let warnings = self.findings.len() as u64 - errors;
        format!("{} and {}", counted(errors, "error"), counted(warnings, "warning"))
    }

    /// A line for each finding that was made more than once, after `start`.
    pub fn repeats(&self, start: &str) -> String {
        let mut text = String::new();
        for Row { title, times, .. } in self.findings.iter().filter(|row| row.times > 1) {
            _ = writeln!(text, "{start}{times} times: {title}");
        }
        text
    }

    /// A line for each count, and one for all folded findings, each after `start`.
    pub fn counts(&self, start: &str) -> String {
        let mut text = String::new();
        for ([one, many], amount) in &self.counts {
            _ = writeln!(text, "{start}{amount} {}", if *amount == 1 { one } else { many });
        }
        if !self.folded.is_empty() {
            let folded = self
                .folded
                .iter()
                .map(|(rule, &times)| format!("{rule} in {}", counted(times, "call")));
            let folded = Vec::from_iter(folded).join(" and ");
            _ = writeln!(text, "{start}usually harmless, and shown by --verbose: {folded}");
        }
        text
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
