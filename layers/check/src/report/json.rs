//! The file of `--json`.

use std::path::Path;

use clmux_check_rules::JSON_HEAD;
use clmux_kit::{Frame, JsonList, Site};
use serde_json::{Value, json};

use super::finding::{Caller, Finding};

pub(super) fn open(path: &Path) -> Result<JsonList, String> {
    JsonList::open(path, JSON_HEAD, "a list of findings")
}

/// Adds a finding that has been seen once, and gives the place that [`set_count`] takes.
pub(super) fn add(list: &JsonList, caller: Caller, finding: &Finding) -> Option<u64> {
    let notes = finding.notes.iter().map(|(what, site)| {
        json!({ "message": what, "place": place(site.frame()), "stack": stack(*site) })
    });
    let kernel = finding.kernel.as_ref().map(|kernel| {
        json!({ "name": &*kernel.name, "source": kernel.source.map(|hash| format!("{hash:016x}")) })
    });
    let in_kernel = finding.in_kernel.iter().map(|(words, location)| {
        let (file, line, excerpt) = (&location.file, location.line, location.excerpt.join("\n"));
        json!({ "message": words, "file": file, "line": line, "excerpt": excerpt })
    });
    let object = json!({
        "rule": finding.rule.name(),
        "severity": finding.rule.severity().name(),
        "call": caller.function.name(),
        "message": finding.message,
        "detail": finding.detail,
        "place": place(caller.site.frame()),
        "stack": stack(caller.site),
        "kernel": kernel,
        "in_kernel": Vec::from_iter(in_kernel),
        "notes": Vec::from_iter(notes),
        "log": finding.log.as_ref().map(|(_, log)| log),
        "process": std::process::id(),
    })
    .to_string();
    let members = object.strip_suffix('}')?;
    list.add(format!("{}{members},{}", JsonList::SEPARATOR, last_member(1)).into_bytes())
}

pub(super) fn set_count(list: &JsonList, end: u64, count: u64) {
    list.overwrite(end, &last_member(count));
}

/// It always has the same length, so that it can be changed where it stands.
fn last_member(count: u64) -> String {
    format!("\"count\":{count:<20}}}")
}

fn stack(site: Site) -> Vec<Value> {
    site.frames().iter().copied().map(place).collect()
}

fn place(frame: Frame) -> Value {
    json!({
        "function": frame.function(),
        "file": frame.line().map(|(file, _)| file.to_string_lossy()),
        "line": frame.line().map(|(_, line)| line),
        "module": frame.offset().map(|(module, _)| module.to_string_lossy()),
        "offset": frame.offset().map(|(_, offset)| offset),
        "user": frame.is_users(),
    })
}
