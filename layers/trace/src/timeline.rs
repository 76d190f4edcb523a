//! The timeline, in the Trace Event format.

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::{env, process};

use clmux_kit::JsonList;

const HEAD: &str =
    r#"{"otherData":{"format":"clmux trace","version":1},"displayTimeUnit":"ns","traceEvents":["#;

thread_local! {
    /// The process in which this thread's track was named. A fork changes the process.
    static NAMED_IN: Cell<u32> = const { Cell::new(0) };
}

pub(crate) struct Timeline {
    events: JsonList,
    process: u32,
    is_named: AtomicBool,
}

/// Something that took time on a track.
pub(crate) struct Span<'a> {
    pub(crate) track: u32,
    pub(crate) category: &'static str,
    pub(crate) name: &'a str,
    pub(crate) time: Range<u64>,
    pub(crate) details: &'a [(&'static str, Detail<'a>)],
    pub(crate) arrow: Option<Arrow>,
}

pub(crate) enum Detail<'a> {
    Text(&'a str),
    Number(u64),
}

/// One end of the arrow from a call to its command, with the command's number.
#[derive(Clone, Copy)]
pub(crate) enum Arrow {
    From(u64),
    To(u64),
}

impl Timeline {
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        JsonList::open(path, HEAD, "a timeline").map(Self::on)
    }

    pub(crate) fn for_child(&self) -> Result<Self, String> {
        self.events.for_child().map(Self::on)
    }

    fn on(events: JsonList) -> Self {
        Self { events, process: process::id(), is_named: AtomicBool::new(false) }
    }

    /// A call on the track of this thread, whose number is the span's track.
    pub(crate) fn host_call(&self, span: &Span<'_>) {
        if NAMED_IN.replace(self.process) != self.process {
            self.name_track(span.track, &format!("host t{}", span.track));
        }
        self.span(span);
    }

    pub(crate) fn name_track(&self, track: u32, name: &str) {
        self.add(self.naming("thread_name", track, name));
    }

    pub(crate) fn span(&self, span: &Span<'_>) {
        let mut event = Event::new("X", span.name, self.process, span.track);
        event.text("cat", span.category);
        event.time("ts", span.time.start);
        event.time("dur", span.time.end.saturating_sub(span.time.start));
        if let Some(arrow) = span.arrow {
            let (end, number) = match arrow {
                Arrow::From(number) => ("flow_out", number),
                Arrow::To(number) => ("flow_in", number),
            };
            // All processes share one space of names for arrows.
            event.text("bind_id", &format!("{:#x}", u64::from(self.process) << 40 ^ number));
            event.key(end).extend(b"true");
        }
        event.details(span.details);
        self.add(event);
    }

    pub(crate) fn memory(&self, time: u64, bytes: u64) {
        let mut event = Event::new("C", "memory", self.process, 0);
        event.time("ts", time);
        event.details(&[("bytes", Detail::Number(bytes))]);
        self.add(event);
    }

    fn naming(&self, what: &str, track: u32, name: &str) -> Event {
        let mut event = Event::new("M", what, self.process, track);
        event.details(&[("name", Detail::Text(name))]);
        event
    }

    fn add(&self, mut event: Event) {
        if !self.is_named.load(Relaxed) && !self.is_named.swap(true, Relaxed) {
            let program = env::current_exe().unwrap_or_default();
            self.add(self.naming(
                "process_name",
                0,
                &program.file_name().unwrap_or_default().to_string_lossy(),
            ));
        }
        event.0.push(b'}');
        self.events.add(event.0);
    }
}

/// A separator, and then a JSON object that lacks its closing brace.
struct Event(Vec<u8>);

impl Event {
    fn new(phase: &str, name: &str, process: u32, track: u32) -> Self {
        let mut event = Self(Vec::with_capacity(640));
        event.0.extend(JsonList::SEPARATOR.as_bytes());
        event.0.push(b'{');
        event.text("ph", phase);
        event.text("name", name);
        event.number("pid", process.into());
        event.number("tid", track.into());
        event
    }

    /// Keys are our own words, which need no escaping.
    #[inline(always)]
    fn key(&mut self, key: &str) -> &mut Vec<u8> {
        if !self.0.ends_with(b"{") {
            self.0.push(b',');
        }
        self.0.push(b'"');
        self.0.extend(key.as_bytes());
        self.0.extend(b"\":");
        &mut self.0
    }

    #[inline(always)]
    fn text(&mut self, key: &str, text: &str) {
        push_string(self.key(key), text);
    }

    #[inline(always)]
    fn number(&mut self, key: &str, number: u64) {
        self.key(key).extend(itoa::Buffer::new().format(number).as_bytes());
    }

    /// Nanoseconds, written as microseconds.
    #[inline(always)]
    fn time(&mut self, key: &str, time: u64) {
        self.number(key, time / 1000);
        self.0.push(b'.');
        self.0.extend([100, 10, 1].map(|unit| b'0' + (time / unit % 10) as u8));
    }

    fn details(&mut self, details: &[(&str, Detail<'_>)]) {
        self.key("args").push(b'{');
        for (key, detail) in details {
            match *detail {
                Detail::Text(text) => self.text(key, text),
                Detail::Number(number) => self.number(key, number),
            }
        }
        self.0.push(b'}');
    }
}

/// Most text needs no escaping, which is quicker to see for all of it at once.
fn push_string(json: &mut Vec<u8>, text: &str) {
    if text
        .bytes()
        .fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
    {
        _ = serde_json::to_writer(json, text);
    } else {
        json.push(b'"');
        json.extend(text.as_bytes());
        json.push(b'"');
    }
}

/// A number that no other thread or track of this process has.
pub(crate) fn new_track() -> u32 {
    /// Queues count from here, which leaves the small numbers to threads.
    static NEXT: AtomicU32 = AtomicU32::new(1 << 30);
    NEXT.fetch_add(1, Relaxed)
}
