//! What the kit keeps for each thread, and the guard under which all of a layer's code runs.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::{io, ptr};

use clmux_os::mailbox::Message;
use clmux_os::{SavedErrno, uncancelled};

use crate::os::{self, race_detector};
use crate::report::commands;
use crate::report::counts::Counts;
use crate::report::in_flight::Record;
use crate::report::output::complain;

static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub(crate) struct Thread {
    /// Where its call in flight is noted. It looks taken until the thread has one of its own.
    pub(crate) record: Cell<Record>,
    pub(crate) counts: Cell<Counts>,
    /// Whether the layer's code is running. A call that arrives then comes from a signal handler.
    pub(crate) is_in_layer: Cell<bool>,
    /// The start and the length of the module that it last called from.
    pub(crate) module: Cell<[usize; 2]>,
    number: Cell<u32>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { record: Cell::new(Record::NONE), counts: Cell::new(Counts::NONE), is_in_layer: Cell::new(false), module: Cell::new([0; 2]), number: Cell::new(0) }
    };
}

impl Thread {
    #[inline(always)]
    pub(crate) fn current() -> &'static Self {
        // On Windows, reading a thread-local may clear the last error.
        let _errno = cfg!(windows).then(SavedErrno::now);
        // SAFETY: it has no destructor, so it lasts as long as its thread; and as it is not `Sync`,
        // the reference cannot reach another.
        THREAD.with(|thread| unsafe { &*ptr::from_ref(thread) })
    }

    /// Whether it has a record, no call in flight, and is not running the layer's code.
    #[inline(always)]
    pub(crate) fn is_idle(&self) -> bool {
        self.record.get().is_free() && !self.is_in_layer.get()
    }

    #[inline]
    pub(crate) fn has_called_from(&self, address: usize) -> bool {
        let [start, length] = self.module.get();
        address.wrapping_sub(start) < length
    }

    #[inline]
    pub(crate) fn number(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.number.get() == 0 {
            self.number.set(NEXT.fetch_add(1, Relaxed));
        }
        self.number.get()
    }

    /// Runs a layer's code. It gives `None` if that panics, or once did.
    #[inline]
    pub(crate) fn guarded<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let _errno = SavedErrno::now();
        uncancelled(|| self.contained(work))
    }

    /// The same without the care for `errno` and cancellation.
    #[inline]
    pub(crate) fn contained<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        if HAS_PANICKED.load(Relaxed) {
            return None;
        }
        let was_in_layer = self.is_in_layer.replace(true);
        race_detector::look_away();
        let result = catch_unwind(AssertUnwindSafe(work)).map_err(|_| give_up()).ok();
        race_detector::look_again();
        self.is_in_layer.set(was_in_layer);
        result
    }

    /// Makes a call of the layer's own, in which the driver may call back into the program.
    #[inline]
    pub(crate) fn in_driver<R>(&self, work: impl FnOnce() -> R) -> R {
        let was_in_layer = self.is_in_layer.replace(false);
        let result = work();
        self.is_in_layer.set(was_in_layer);
        result
    }

    /// The same for what the program asked for, which ThreadSanitizer is to see.
    #[inline]
    pub(crate) fn outside<R>(&self, work: impl FnOnce() -> R) -> R {
        if !self.is_in_layer.get() {
            return work();
        }
        race_detector::look_again();
        let result = self.in_driver(work);
        race_detector::look_away();
        result
    }
}

#[cold]
fn give_up() {
    if !HAS_PANICKED.swap(true, Relaxed) {
        complain("the layer has failed, and the program goes on without it");
        commands::tell(Message::Blind);
    }
}

/// This thread's number. Threads are numbered from 1, in the order of their first calls.
#[inline]
pub fn thread_number() -> u32 {
    Thread::current().number()
}

/// Runs `work` on a thread of the layer's own, which receives none of the program's signals.
///
/// The drivers may be gone once the program's exit handlers have run, so `stop` is called before
/// those that exist now. It must return only when the thread will call no driver again.
pub fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
    stop: extern "C" fn(),
) -> io::Result<std::thread::Thread> {
    let builder = std::thread::Builder::new().name(name.into());
    let spawned = os::with_signals_blocked(|| builder.spawn(|| Thread::current().contained(work)))?;
    os::at_exit(stop);
    Ok(spawned.thread().clone())
}
