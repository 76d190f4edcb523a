//! The layer of this process, from its start to its end.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use clmux_dispatch::sync::{AtomicRef, leak};
use clmux_os::mailbox::Message;

use super::unchosen::complain_of_unchosen;
use crate::driver::Driver;
use crate::driver::thread::Thread;
use crate::layer::{HOOKS, Layer, Setup};
use crate::os;
use crate::report::commands;
use crate::report::in_flight::{Record, Records};
use crate::report::journal::Journal;
use crate::report::output::{complain, complain_at_once};
use crate::stack::capture;

/// Never freed, so that late destructors and threads that outlive `main` find it whole.
static CURRENT: AtomicRef<Process> = AtomicRef::none();
/// How many forks lie between the process that loaded the layer and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A [`Layer`] whose type is forgotten.
pub(super) trait Restart: Layer {
    fn restarted(&self, setup: &mut Setup) -> Result<&'static dyn Restart, String>;
}

impl<L: Layer> Restart for L {
    fn restarted(&self, setup: &mut Setup) -> Result<&'static dyn Restart, String> {
        Ok(leak(self.restart(setup)?))
    }
}

pub(super) struct Process {
    /// `None` in a child in which it could not be restarted.
    pub(super) layer: Option<&'static dyn Restart>,
    pub(super) times_calls: bool,
    pub(super) records: Records,
    journal: Option<&'static Journal>,
    driver: Driver,
    forks: u32,
}

impl Process {
    pub(super) fn start<L: Layer>(driver: Driver) -> Result<(), String> {
        let mut setup = Setup::new(driver);
        let layer = leak(L::start(&mut setup)?);
        complain_of_unchosen(layer, setup.named);
        HOOKS.iter().zip(setup.hooks).for_each(|(hooks, chosen)| hooks.store(chosen, Relaxed));
        CURRENT.set(leak(Self::new(Some(layer), &setup)));
        os::in_forked_child(note_fork);
        os::at_very_end(finish);
        commands::tell(Message::Started);
        Ok(())
    }

    fn new(layer: Option<&'static dyn Restart>, setup: &Setup) -> Self {
        let (times_calls, journal, driver) = (setup.times_calls, setup.journal, setup.driver());
        let forks = FORKS.load(Acquire);
        Self {
            layer,
            times_calls,
            records: Records::new(journal, setup.counts_calls),
            journal,
            driver,
            forks,
        }
    }

    /// As it was at the thread's last call, which is enough for a thread that has a record.
    #[inline]
    pub(super) fn last() -> Option<&'static Self> {
        CURRENT.get()
    }

    /// Restarts the layer if this is a child that has not done so.
    pub(super) fn current() -> Option<&'static Self> {
        let parent = CURRENT.get()?;
        if parent.is_own() {
            return Some(parent);
        }
        let mut setup = Setup::new(parent.driver);
        let layer = parent.layer?.restarted(&mut setup);
        if let Err(reason) = &layer {
            complain(&format!("not in this child: {reason}"));
            commands::tell(Message::Blind);
        }
        let child = Self { times_calls: parent.times_calls, ..Self::new(layer.ok(), &setup) };
        CURRENT.offer(Some(parent), child).or_else(|| {
            setup.journal.inspect(|journal| journal.discard());
            CURRENT.get()
        })
    }

    fn is_own(&self) -> bool {
        self.forks == FORKS.load(Acquire)
    }
}

/// Most children only go on to `exec`, so the work waits for a call.
extern "C" fn note_fork() {
    FORKS.fetch_add(1, Release);
    Thread::current().record.set(Record::NONE);
    Thread::current().module.take();
    Record::forget_all();
    os::detach_shared_memory();
    capture::note_fork();
}

fn finish() {
    let Some(process @ Process { layer: Some(layer), .. }) = CURRENT.get().filter(|it| it.is_own())
    else {
        return;
    };
    let thread = Thread::current();
    if thread.is_in_layer.get() {
        // The layer may hold its locks. A supervisor still has the journal to go by.
        if !process.journal.is_some_and(Journal::is_supervised) {
            complain_at_once(
                "no report: a signal handler ended the program in the middle of a record",
            );
        }
        return;
    }
    thread.guarded(|| {
        layer.finish();
        process.journal.inspect(|journal| journal.discard());
    });
}
