//! How many launches were checked inside, and why the others were not.

use std::sync::OnceLock;

use clmux_check_protocol::Reason;
use clmux_check_rules::Note;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::report::{Counter, Reporter};

pub(super) struct Counts {
    reporter: &'static Reporter,
    checked: OnceLock<Counter>,
    watched: OnceLock<Counter>,
    unchecked: Mutex<FxHashMap<Reason, Counter>>,
}

impl Counts {
    pub(super) fn new(reporter: &'static Reporter) -> Self {
        let (checked, watched, unchecked) = Default::default();
        Self { reporter, checked, watched, unchecked }
    }

    pub(super) fn note_checked(&self, is_watched: bool) {
        self.checked.get_or_init(|| self.counter("checked inside")).add(1);
        if is_watched {
            let words = "also watched for races or barriers, in up to 3 work-groups";
            self.watched.get_or_init(|| self.counter(words)).add(1);
        }
    }

    pub(super) fn note_unchecked(&self, reason: Reason) {
        if reason == Reason::NoClang {
            self.reporter.note(Note::NoClang);
        }
        let counter = || self.counter(&format!("not checked inside, since {}", reason.text()));
        self.unchecked.lock().entry(reason).or_insert_with(counter).add(1);
    }

    fn counter(&self, words: &str) -> Counter {
        self.reporter.counter(&format!("launch was {words}"), &format!("launches were {words}"))
    }
}
