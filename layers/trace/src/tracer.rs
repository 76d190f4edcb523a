//! The tracer's state, from the first call to the end of the process.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::process;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::Table;
use clmux_dispatch::sync::{AtomicRef, leak};

use crate::api::Kind;
use crate::device::{self, Device};
use crate::driver::Driver;
use crate::lock::{self, Lock};
use crate::objects::{Name, Objects};
use crate::os;
use crate::output::{Output, complain};
use crate::settings::{Modes, Settings};
use crate::summary::Summary;
use crate::text::counted;
use crate::timeline::Timeline;

/// Never freed, so that late destructors and threads that outlive `main` find it whole.
static CURRENT: AtomicRef<Tracer> = AtomicRef::none();

pub(crate) struct Tracer {
    pub(crate) modes: Modes,
    pub(crate) process: u32,
    pub(crate) driver: Driver,
    /// Where the program's calls go on to.
    pub(crate) next: &'static Table,
    pub(crate) output: Output,
    pub(crate) timeline: Option<Timeline>,
    pub(crate) objects: Lock<Objects>,
    pub(crate) summary: Summary,
    pub(crate) device: Device,
}

impl Tracer {
    pub(crate) fn start(beneath: Table) -> Result<(), String> {
        match CURRENT.get() {
            // The loader was closed and opened again.
            Some(tracer) if *tracer.driver.0 == beneath => return Ok(()),
            Some(_) => return Err("a second time, since the layer is already in use".into()),
            None if os::is_privileged() => return Err("the program has raised privileges".into()),
            None => {}
        }
        let Settings { modes, file, timeline } = Settings::read()?;
        let beneath = leak(beneath);
        CURRENT.set(leak(Self {
            modes,
            process: process::id(),
            driver: Driver(beneath),
            next: if modes.time_the_device() { leak(device::disguised(beneath)) } else { beneath },
            output: Output::open(file.as_deref())?,
            timeline: timeline.as_deref().map(Timeline::open).transpose()?,
            objects: Lock::default(),
            summary: Summary::new(),
            device: Device::default(),
        }));
        os::in_forked_child(start_afresh);
        os::at_very_end(&(report as fn()));
        Ok(())
    }

    pub(crate) fn current() -> &'static Self {
        CURRENT.get().expect("the layer's table is handed out only once the tracer has started")
    }

    pub(crate) fn name_of(&self, kind: Kind, handle: u64) -> Option<Name> {
        (handle != 0).then(|| self.objects.with(|objects| objects.name(kind, handle)))?
    }
}

/// A child answers for its own calls and objects only, and must not wait for its parent's locks.
extern "C" fn start_afresh() {
    let parent = Tracer::current();
    CURRENT.set(leak(Tracer {
        process: process::id(),
        output: parent.output.for_child(),
        timeline: parent.timeline.as_ref().map(Timeline::for_child),
        objects: Lock::default(),
        summary: Summary::new(),
        device: parent.device.for_child(),
        ..*parent
    }));
}

/// The drivers may be gone by now, so none is called.
fn report() {
    let tracer = Tracer::current();
    let Tracer { modes, process, .. } = *tracer;
    if tracer.summary.is_empty() || !(modes.time_the_device() || modes.leaks) {
        return;
    }
    if lock::is_interrupted() {
        return complain("no report: a signal handler ended the program in the middle of a record");
    }
    let mut report = if modes.summary { tracer.summary.report(process) } else { String::new() };
    let untimed = tracer.device.untimed();
    if untimed > 0 {
        report += &format!("[{process}] no device time for {}\n", counted(untimed, "command"));
    }
    if modes.leaks {
        report += &tracer.objects.with(|objects| objects.leak_report(process));
    }
    tracer.output.write(&report);
}

/// A number that no other thread or track of this process has.
pub(crate) fn new_track() -> u32 {
    /// Queues count from here, which leaves the small numbers to threads.
    static NEXT: AtomicU32 = AtomicU32::new(1 << 30);
    NEXT.fetch_add(1, Relaxed)
}

/// Threads are numbered from 1, in the order of their first calls.
pub(crate) fn thread_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    thread_local! {
        static NUMBER: Cell<u32> = const { Cell::new(0) };
    }
    if NUMBER.get() == 0 {
        NUMBER.set(NEXT.fetch_add(1, Relaxed));
    }
    NUMBER.get()
}
