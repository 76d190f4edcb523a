//! The timeline, in the Trace Event format.
//!
//! Each write replaces the closing brackets with an event and new ones, under a lock on the file.
//! So the file is complete JSON between any two writes, and several processes can add to it.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::{env, process};

use serde_json::{Value, json};

use crate::call::Call;
use crate::lock::Lock;
use crate::os;
use crate::output::Sink;
use crate::tracer::thread_number;

const HEAD: &str =
    r#"{"otherData":{"format":"clmux trace","version":1},"displayTimeUnit":"ns","traceEvents":["#;
const TAIL: &str = "\n]}\n";

thread_local! {
    /// The process in which this thread's track was named. A fork changes the process.
    static NAMED_IN: Cell<u32> = const { Cell::new(0) };
}

pub(crate) struct Timeline {
    sink: &'static Sink,
    process: u32,
    /// Whether this process has been named. The lock on the file does not keep threads apart.
    is_named: Lock<bool>,
}

impl Timeline {
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        let sink = Sink::open(path, File::options().read(true).write(true).create(true))?;
        sink.try_to(|file| {
            if !sink.is_regular {
                return Err(io::Error::other("a timeline needs a regular file"));
            }
            os::with_file_locked(file, || begin(file))
        })?;
        Ok(Self::on(sink))
    }

    pub(crate) fn for_child(&self) -> Self {
        Self::on(self.sink)
    }

    fn on(sink: &'static Sink) -> Self {
        Self { sink, process: process::id(), is_named: Lock::new(false) }
    }

    pub(crate) fn host_call(&self, call: &Call<'_>, arguments: &str, result: &str) {
        let thread = thread_number();
        if NAMED_IN.replace(self.process) != self.process {
            self.name_track(thread, &format!("host t{thread}"));
        }
        let details = json!({"arguments": arguments, "result": result});
        self.span(thread, "host", call.function.name, &call.time, &details);
    }

    pub(crate) fn name_track(&self, track: u32, name: &str) {
        self.add(&self.naming("thread_name", track, name));
    }

    pub(crate) fn span(
        &self,
        track: u32,
        category: &str,
        name: &str,
        time: &Range<u64>,
        details: &Value,
    ) {
        let [start, length] =
            [time.start, time.end.saturating_sub(time.start)].map(|ns| ns as f64 / 1000.0);
        self.add(&json!({
            "ph": "X", "cat": category, "name": name, "pid": self.process, "tid": track,
            "ts": start, "dur": length, "args": details,
        }));
    }

    fn naming(&self, what: &str, track: u32, name: &str) -> Value {
        json!({"ph": "M", "name": what, "pid": self.process, "tid": track, "args": {"name": name}})
    }

    fn add(&self, event: &Value) {
        let mut events = event.to_string();
        self.is_named.with(|is_named| {
            if !std::mem::replace(is_named, true) {
                let program = env::current_exe().unwrap_or_default();
                let name = program.file_name().unwrap_or_default().to_string_lossy();
                events = format!("{},\n{events}", self.naming("process_name", 0, &name));
            }
            self.sink.record(|file| os::with_file_locked(file, || append(file, &events)));
        });
    }
}

/// Starts an empty file, and refuses to spoil one that holds anything but a timeline.
fn begin(mut file: &File) -> io::Result<()> {
    if file.metadata()?.len() == 0 {
        return file.write_all([HEAD, TAIL].concat().as_bytes());
    }
    let mut holds = |place, text: &str| {
        let mut found = vec![0; text.len()];
        file.seek(place).and_then(|_| file.read_exact(&mut found)).is_ok()
            && found == text.as_bytes()
    };
    if holds(SeekFrom::Start(0), HEAD) && holds(BEFORE_TAIL, TAIL) {
        Ok(())
    } else {
        Err(io::Error::other("it holds something other than a timeline"))
    }
}

const BEFORE_TAIL: SeekFrom = SeekFrom::End(-(TAIL.len() as i64));

fn append(mut file: &File, events: &str) -> io::Result<()> {
    let end = file.seek(BEFORE_TAIL)?;
    let separator = if end == HEAD.len() as u64 { "\n" } else { ",\n" };
    file.write_all([separator, events, TAIL].concat().as_bytes()).inspect_err(|_| {
        // Even on a full disk there is room for the brackets where they were.
        _ = file.seek(SeekFrom::Start(end)).and_then(|_| file.write_all(TAIL.as_bytes()));
        _ = file.set_len(end + TAIL.len() as u64);
    })
}
