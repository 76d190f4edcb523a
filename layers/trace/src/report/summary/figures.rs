//! The summary of one process, which is the shape of its JSON.

use std::ops::Range;
use std::path::Path;

use clmux_kit::{JsonList, Site};
use serde::{Serialize, Serializer};
use serde_json::json;

const HEAD: &str = r#"{"format":"clmux summary","version":1,"processes":["#;

pub(crate) fn open_json(path: &Path) -> Result<JsonList, String> {
    JsonList::open(path, HEAD, "a summary")
}

/// Each list has first what took longest.
#[derive(Serialize)]
pub(crate) struct Summary {
    pub(super) process: u32,
    pub(super) ended_suddenly: bool,
    pub(super) calls: u64,
    pub(super) errors: u64,
    pub(super) time: Times,
    pub(super) blocking_calls: u64,
    pub(super) peak_memory: u64,
    pub(super) unfinished_commands: u64,
    pub(super) kernels: Vec<Commands>,
    pub(super) transfers: Vec<Commands>,
    pub(super) other_commands: Vec<Commands>,
    pub(super) waits: Vec<Waits>,
    pub(super) functions: Vec<Calls>,
    pub(super) repeated_builds: Vec<Builds>,
    pub(super) remarks: Vec<Remark>,
}

impl Summary {
    pub(crate) fn add_to(&self, list: &JsonList) {
        let mut item = JsonList::SEPARATOR.as_bytes().to_vec();
        if serde_json::to_writer(&mut item, self).is_ok() {
            list.add(item);
        }
    }
}

/// The host's four make up the wall time, if one thread calls OpenCL. The device's two overlap them.
#[derive(Serialize)]
pub(super) struct Times {
    pub(super) wall_ns: u64,
    pub(super) building_ns: u64,
    pub(super) blocked_ns: u64,
    pub(super) other_calls_ns: u64,
    pub(super) outside_ns: u64,
    pub(super) kernels_ns: u64,
    pub(super) transfers_ns: u64,
}

#[derive(Serialize)]
pub(super) struct Commands {
    pub(super) name: String,
    pub(super) place: Place,
    #[serde(flatten)]
    pub(super) launch: Option<Launch>,
    pub(super) runs: u64,
    pub(super) errors: u64,
    /// Where these are fewer than the runs that did not fail, the times are estimates.
    pub(super) timed_runs: u64,
    pub(super) time_ns: u64,
    pub(super) median_ns: u64,
    pub(super) max_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) bytes: Option<u64>,
    /// That of its row in the journal.
    #[serde(skip)]
    pub(super) number: u64,
}

impl Commands {
    pub(super) fn is_estimate(&self) -> bool {
        self.timed_runs.saturating_add(self.errors) < self.runs
    }
}

#[derive(Serialize)]
pub(super) struct Launch {
    pub(super) source: Option<String>,
    pub(super) device: Option<String>,
    /// Each is empty if it was not given, or if the row has several.
    pub(super) global_size: Vec<u64>,
    pub(super) local_size: Vec<u64>,
    #[serde(skip)]
    pub(super) units: u64,
    #[serde(skip)]
    pub(super) busy_units: u64,
    /// The time within which its runs lie. It is empty if all were short.
    #[serde(skip)]
    pub(super) period: Range<u64>,
}

#[derive(Serialize)]
pub(super) struct Waits {
    pub(super) function: &'static str,
    pub(super) place: Place,
    pub(super) calls: u64,
    pub(super) time_ns: u64,
}

#[derive(Serialize)]
pub(super) struct Calls {
    pub(super) function: &'static str,
    pub(super) query: Option<String>,
    pub(super) calls: u64,
    pub(super) errors: u64,
    pub(super) time_ns: u64,
}

#[derive(Serialize)]
pub(super) struct Builds {
    pub(super) kernels: Option<String>,
    /// `None` for a binary.
    pub(super) source_bytes: Option<u64>,
    /// That of the second.
    pub(super) place: Place,
    pub(super) builds: u64,
    pub(super) time_ns: u64,
    #[serde(skip)]
    pub(super) first_ns: u64,
}

#[derive(Serialize)]
pub(super) struct Remark {
    pub(super) kind: &'static str,
    pub(super) place: Place,
    pub(super) count: u64,
    pub(super) saving_ns: u64,
    pub(super) message: String,
    pub(super) remedy: &'static str,
}

/// The user's line.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place(pub(super) Option<Site>);

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(frame) = self.0.map(Site::frame) else { return serializer.serialize_none() };
        let place = json!({
            "function": frame.function(),
            "file": frame.line().map(|(file, _)| file.to_string_lossy()),
            "line": frame.line().map(|(_, line)| line),
            "module": frame.offset().map(|(module, _)| module.to_string_lossy()),
            "offset": frame.offset().map(|(_, offset)| offset),
        });
        place.serialize(serializer)
    }
}

/// A crash may have left any number in the journal.
pub(super) fn total(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, u64::saturating_add)
}

/// `value * times / parts`
pub(super) fn scaled(value: u64, times: u64, parts: u64) -> u64 {
    let exact = u128::from(value) * u128::from(times) / u128::from(parts.max(1));
    exact.try_into().unwrap_or(u64::MAX)
}
