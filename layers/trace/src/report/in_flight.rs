//! The calls that had not returned, and the launches that had not been seen to end, when a process ended.

use clmux_kit::text::counted;
use clmux_kit::{Journal, Kind};
use clmux_state::Suspects;

use super::objects::LiveObject;
use crate::line::{Line, Naming};

struct Names<'a>(&'a Journal, &'a [LiveObject]);

impl Naming for Names<'_> {
    fn push_name(&self, text: &mut String, kind: Option<Kind>, address: usize, _: bool) -> bool {
        let is_it = |it: &&LiveObject| {
            it.row.handle.get() == address as u64 && kind.is_none_or(|kind| kind == it.kind)
        };
        self.1.iter().find(is_it).map(|object| text.push_str(&object.name(self.0))).is_some()
    }
}

pub(super) fn report(journal: &Journal, objects: &[LiveObject]) -> String {
    let (mut calls, names) = (journal.calls_in_flight(), Names(journal, objects));
    if calls.is_empty() {
        return String::new();
    }
    calls.sort_by_key(|call| call.thread);
    let mut line = Line::new(&names);
    line.show(format_args!(
        "[{}] ended with {} in flight\n",
        journal.process(),
        counted(calls.len() as u64, "call")
    ));
    for call in calls {
        line.show(format_args!("  t{} {}(", call.thread, call.function.name()));
        line.shallow_arguments(call.values());
        line.push(")\n");
        if let Some(site) = call.site {
            line.show(format_args!("    at {site}\n{}", site.callers("      ")));
        }
    }
    line.text
}

pub(super) fn launches(journal: &Journal) -> String {
    let suspects = Suspects::in_journal(journal);
    if suspects.is_empty() {
        return String::new();
    }
    format!("[{}] ended with {}\n{}", journal.process(), suspects.title(), suspects.lines("  "))
}
