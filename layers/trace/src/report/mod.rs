//! The reports at the end of a process, all made from its journal. No driver is called.

mod in_flight;
mod leaks;
mod objects;
mod summary;

use clmux_kit::text::counted;
use clmux_kit::{Journal, JsonList};

use self::summary::Summary;
pub(crate) use self::summary::open_json;
use crate::records::layout::Totals;

pub(crate) struct Report {
    pub(crate) text: String,
    pub(crate) has_leaks: bool,
}

/// `is_sudden` says that the process did not exit normally. The summary is added to `json` too.
pub(crate) fn report(
    journal: &Journal,
    totals: Totals,
    is_sudden: bool,
    json: Option<&JsonList>,
) -> Report {
    let (process, objects) = (journal.process(), objects::live(journal));
    let mut text = String::new();
    if is_sudden {
        text += &in_flight::report(journal, &objects);
        text += &in_flight::launches(journal);
    }
    if totals.wants_summary.get() != 0 {
        let summary = Summary::read(journal, totals, is_sudden);
        text += &summary.to_string();
        if let Some(json) = json {
            summary.add_to(json);
        }
    }
    if totals.untimed.get() > 0 {
        text += &format!(
            "[{process}] no device time for {}\n",
            counted(totals.untimed.get(), "command")
        );
    }
    let leaks: Vec<_> = objects.iter().filter(|object| object.is_owned).collect();
    let wants_leaks = totals.wants_leaks.get() != 0;
    if wants_leaks {
        text += &leaks::report(journal, &leaks);
    }
    Report { text, has_leaks: wants_leaks && !leaks.is_empty() }
}
