//! Noticing the calls that a program might do without. The report judges whether they matter.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::Function::*;
use clmux_kit::args::{CreateBuffer, EnqueueWriteBuffer};
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Kernel, Role, Site};
use clmux_state::KernelId;

use super::uploads::Uploads;
use crate::device::Watched;
use crate::records::layout::{Category, Habit, HabitRow};
use crate::records::{Records, Rows, Tally, Tracked};

/// A transfer of no more bytes costs about as much as one of a single byte.
const TINY: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    habit: Habit,
    site: Site,
    /// These three are as in the row, and zero where the habit has none.
    name: u64,
    bytes: u64,
    command: u64,
    source: Option<u64>,
}

impl Key {
    fn new(habit: Habit, site: Site) -> Self {
        Self { habit, site, name: 0, bytes: 0, command: 0, source: None }
    }
}

/// What a thread has last done with the device.
#[derive(Clone, Copy)]
enum Step {
    Wait,
    /// The only command since a wait, by the number of its row.
    LoneLaunch(u64),
    /// It was needless if another launch follows.
    WaitForLoneLaunch {
        command: u64,
        site: Site,
        time: u64,
    },
    TinyTransfer,
    Other,
}

thread_local! {
    static STEP: Cell<Step> = const { Cell::new(Step::Wait) };
    /// A kernel that a script has made again and not yet launched, and when.
    static FRESH: Cell<Option<(Kernel, Key, u64)>> = const { Cell::new(None) };
}

pub(super) struct Habits {
    records: &'static Records,
    /// Apart, so that buffers of many sizes leave room for the others.
    rows: [Rows<Key, HabitRow>; Habit::ALL.len()],
    uploads: Uploads,
    launches: AtomicU64,
}

impl Habits {
    pub(super) fn new(records: &'static Records) -> Self {
        let (rows, uploads, launches) = Default::default();
        Self { records, rows, uploads, launches }
    }

    #[inline]
    pub(super) fn launch(&self, call: &Call, tally: &Tally) {
        self.launches.fetch_add(1, Relaxed);
        let lone = Step::LoneLaunch(tally.row.number.get());
        STEP.set(match STEP.get() {
            Step::WaitForLoneLaunch { command, site, time } => {
                self.count(Key { command, ..Key::new(Habit::WaitAfterLaunch, site) }, time);
                lone
            }
            Step::Wait => lone,
            _ => Step::Other,
        });
        // A script's binding may take far longer over a new kernel than the driver does.
        if let Some((kernel, key, made)) = FRESH.take()
            && call.first() == Some(kernel)
            && let Some(row) = self.row(key)
        {
            row.time.add(clmux_kit::now().saturating_sub(made));
        }
    }

    pub(super) fn wait(&self, call: &Call) {
        FRESH.set(None);
        STEP.set(match STEP.get() {
            Step::LoneLaunch(command) => {
                Step::WaitForLoneLaunch { command, site: call.site(), time: duration(call) }
            }
            step @ (Step::WaitForLoneLaunch { .. } | Step::TinyTransfer) => step,
            _ => Step::Wait,
        });
    }

    /// A program that reads a command's times has waited on purpose.
    pub(super) fn measurement(&self) {
        STEP.set(Step::Wait);
    }

    pub(super) fn command(&self, call: &Call, Watched { tally, bytes, .. }: Watched) {
        if tally.category == Category::Kernel {
            return;
        }
        FRESH.set(None);
        let key = |habit| Key { command: tally.row.number.get(), ..Key::new(habit, call.site()) };
        let is_plain = matches!(
            call.function(),
            clEnqueueReadBuffer | clEnqueueWriteBuffer | clEnqueueCopyBuffer
        );
        let is_tiny = is_plain && bytes.is_some_and(|bytes| bytes <= TINY);
        let last = STEP.replace(if is_tiny { Step::TinyTransfer } else { Step::Other });
        // Transfers with a launch between them cannot be joined.
        if is_tiny && matches!(last, Step::TinyTransfer) {
            self.count(key(Habit::TinyTransfers), duration(call));
        }
        // Behind a wait list, the bytes may not be there yet.
        if let Some(args) = call.get::<EnqueueWriteBuffer<'_>>()
            && (call.is_blocking() || args.num_events_in_wait_list == 0)
        {
            self.upload(call, key(Habit::SameUpload), args.ptr, args.size);
        }
    }

    fn upload(&self, call: &Call, key: Key, address: Address, size: usize) {
        if self.uploads.is_repeat(address, size, self.launches.load(Relaxed)) {
            self.count(Key { bytes: size as u64, ..key }, duration(call));
        }
    }

    /// For an object that the call has made, retained or released.
    pub(super) fn object(&self, call: &Call, object: &Tracked) {
        if call.function() == clCreateKernel {
            self.new_kernel(call, object);
        } else if let Some(args) = call.get::<CreateBuffer>() {
            self.new_buffer(call, object, &args);
        } else if matches!(call.function().role(), Role::Release(..))
            && object.references() == 0
            && let Some(row) = object.data.own.habit.get()
        {
            row.spare.add(1_u64);
            if row.count.get() > 0 {
                row.time.add(duration(call));
            }
        }
    }

    fn new_kernel(&self, call: &Call, object: &Tracked) {
        let Some(KernelId { name, source }) = KernelId::of(object) else { return };
        let (name, site) = (self.records.label(&name), call.site());
        let key = Key { name, source, ..Key::new(Habit::KernelMadeAgain, site) };
        let Some(row) = self.made(key, object) else { return };
        if row.made.get() > 1 {
            row.count.add(1_u64);
            row.time.add(duration(call));
            let is_script = site.frame().module().is_none() && site.frame().line().is_some();
            FRESH.set(is_script.then(|| (object.handle.cast(), key, clmux_kit::now())));
        }
    }

    fn new_buffer(&self, call: &Call, object: &Tracked, args: &CreateBuffer) {
        // Such a buffer is tied to its memory.
        if args.flags & CL_MEM_USE_HOST_PTR != 0 {
            return;
        }
        let is_upload = args.flags & CL_MEM_COPY_HOST_PTR != 0;
        if is_upload {
            self.upload(call, Key::new(Habit::SameUpload, call.site()), args.host_ptr, args.size);
        }
        let key = Key { bytes: args.size as u64, ..Key::new(Habit::BufferMadeAgain, call.site()) };
        // Only one that has been released could have served in its place.
        if let Some(row) = self.made(key, object)
            && row.spare.get() > 0
        {
            row.spare.subtract(1);
            row.count.add(1_u64);
            // A buffer that is kept would have to be filled as well.
            row.time.add(if is_upload { 0 } else { duration(call) });
        }
    }

    fn made(&self, key: Key, object: &Tracked) -> Option<&'static HabitRow> {
        let row = self.row(key)?;
        row.made.add(1_u64);
        Some(object.data.own.habit.get_or_init(|| row))
    }

    fn count(&self, key: Key, time: u64) {
        if let Some(row) = self.row(key) {
            row.count.add(1_u64);
            row.time.add(time);
        }
    }

    fn row(&self, key: Key) -> Option<&'static HabitRow> {
        self.rows[key.habit as usize].get_or_add(key, || {
            let row = HabitRow::new(self.records.journal);
            row.habit.set(key.habit as u64);
            row.site.set(self.records.journal.store_site(key.site));
            row.name.set(key.name);
            row.bytes.set(key.bytes);
            row.command.set(key.command);
            row
        })
    }
}

fn duration(call: &Call) -> u64 {
    call.time().end.saturating_sub(call.time().start)
}
