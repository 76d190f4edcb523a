//! Noticing the calls that a program might do without. The report judges whether they matter.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_kit::Function::{self, *};
use clmux_kit::args::{CreateBuffer, EnqueueWriteBuffer};
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Device, Kernel, Kind, Param, Queue, Role, Site};
use clmux_state::KernelId;

use super::uploads::{Target, Uploads};
use crate::device::Watched;
use crate::records::layout::{Category, Habit, HabitRow};
use crate::records::{Records, Rows, State, Tally, Tracked};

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
    /// The numbers of a kernel's program and thread. Neither can use another's kernel.
    owners: [u64; 2],
}

impl Key {
    fn new(habit: Habit, site: Site) -> Self {
        Self { habit, site, name: 0, bytes: 0, command: 0, owners: [0; 2] }
    }
}

/// What a thread has last done with the device.
#[derive(Clone, Copy)]
enum Step {
    Wait,
    /// The only command since a wait, by the number of its row.
    LoneLaunch(u64, Queue),
    /// It was needless if another launch follows on that queue.
    WaitForLoneLaunch {
        command: u64,
        queue: Queue,
        site: Site,
        time: u64,
    },
    TinyTransfer(Function, Queue),
    Other,
}

thread_local! {
    static STEP: Cell<Step> = const { Cell::new(Step::Wait) };
    /// A kernel that a script has made again and not yet launched, and when.
    static FRESH: Cell<Option<(Kernel, Key, u64)>> = const { Cell::new(None) };
    /// Whether a command since the last wait may have yet to write to the host's memory.
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Habits {
    records: &'static Records,
    /// Apart, so that buffers of many sizes leave room for the others.
    rows: [Rows<Key, HabitRow>; Habit::ALL.len()],
    uploads: Uploads,
    launches: AtomicU64,
    /// Whether there is memory in which the host can see a kernel's results without a call.
    shares_memory: AtomicBool,
    /// Whether a kernel has got a pointer, which on some devices may lead into any memory.
    has_pointers: AtomicBool,
}

impl Habits {
    pub(super) fn new(records: &'static Records) -> Self {
        let (rows, uploads, launches, shares_memory, has_pointers) = Default::default();
        Self { records, rows, uploads, launches, shares_memory, has_pointers }
    }

    #[inline]
    pub(super) fn launch(&self, call: &Call, tally: &Tally) {
        self.launches.fetch_add(1, Relaxed);
        let next = call.first().unwrap_or_default();
        let lone = Step::LoneLaunch(tally.row.number.get(), next);
        STEP.set(match STEP.get() {
            Step::WaitForLoneLaunch { command, queue, site, time } => {
                if queue == next {
                    self.count(Key { command, ..Key::new(Habit::WaitAfterLaunch, site) }, time);
                }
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

    pub(super) fn wait(&self, call: &Call, state: &State) {
        FRESH.set(None);
        IS_READING.set(false);
        STEP.set(match STEP.get() {
            Step::LoneLaunch(command, queue) if self.may_be_needless(call, state, queue) => {
                Step::WaitForLoneLaunch { command, queue, site: call.site(), time: duration(call) }
            }
            step @ (Step::WaitForLoneLaunch { .. } | Step::TinyTransfer(..)) => step,
            _ => Step::Wait,
        });
    }

    /// For a wait that follows a launch on `queue`.
    fn may_be_needless(&self, wait: &Call, state: &State, queue: Queue) -> bool {
        let object = state.get(queue);
        let Some(own) = object.as_ref().and_then(|it| it.data.queue()) else { return false };
        let shares_memory = self.shares_memory.load(Relaxed)
            || self.has_pointers.load(Relaxed) && own.device.shares_all_memory();
        !shares_memory
            && own.is_in_order()
            && wait.first::<Queue>().is_none_or(|awaited| awaited == queue)
    }

    pub(super) fn pointer_argument(&self) {
        self.has_pointers.store(true, Relaxed);
    }

    /// A program that reads a command's times has waited on purpose.
    pub(super) fn measurement(&self) {
        STEP.set(Step::Wait);
    }

    pub(super) fn command(
        &self,
        call: &Call,
        state: &State,
        Watched { tally, bytes, .. }: Watched,
    ) {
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
        let (function, queue) = (call.function(), call.first::<Queue>().unwrap_or_default());
        let last =
            STEP.replace(if is_tiny { Step::TinyTransfer(function, queue) } else { Step::Other });
        // Transfers cannot be joined across a launch, nor if they go different ways.
        if is_tiny && matches!(last, Step::TinyTransfer(by, on) if (by, on) == (function, queue)) {
            self.count(key(Habit::TinyTransfers), duration(call));
        }
        if call.is_blocking() {
            IS_READING.set(false);
        } else if ["Read", "Map", "Memcpy"].iter().any(|word| function.name().contains(word)) {
            IS_READING.set(true);
        }
        // Behind a wait list or a read, the bytes may not be there yet.
        if let Some(args) = call.get::<EnqueueWriteBuffer<'_>>()
            && (call.is_blocking() || args.num_events_in_wait_list == 0 && !IS_READING.get())
            && let Some(queue) = state.get(queue)
        {
            self.upload(call, key(Habit::SameUpload), args.ptr, args.size, target_of(&queue));
        }
    }

    fn upload(&self, call: &Call, key: Key, address: Address, size: usize, to: Target) {
        if self.uploads.is_repeat(address, size, to, self.launches.load(Relaxed)) {
            self.count(Key { bytes: size as u64, ..key }, duration(call));
        }
    }

    /// For an object that the call has made, retained or released.
    pub(super) fn object(&self, call: &Call, object: &Tracked) {
        if call.function() == clCreateKernel {
            self.new_kernel(call, object);
        } else if let Some(args) = call.get::<CreateBuffer>() {
            self.new_buffer(call, object, &args);
        } else if object.kind == Kind::Svm && is_shared(call) {
            self.shares_memory.store(true, Relaxed);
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
        let Some(KernelId { name, .. }) = KernelId::of(object) else { return };
        let (name, site) = (self.records.label(&name), call.site());
        let owners = [object.parent.as_ref().map_or(0, |it| it.number), call.thread().into()];
        let key = Key { name, owners, ..Key::new(Habit::KernelMadeAgain, site) };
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
            let key = Key::new(Habit::SameUpload, call.site());
            self.upload(call, key, args.host_ptr, args.size, target_of(object));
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

/// For a queue or a buffer.
fn target_of(object: &Tracked) -> Target {
    let context = object.ancestor(Kind::Context).map_or(0, |it| it.number);
    (context, object.data.queue().map_or(Device::NULL, |it| it.device.device))
}

/// Whether the host may use the memory that a call allocates without mapping it.
fn is_shared(call: &Call) -> bool {
    matches!(call.function(), clHostMemAllocINTEL | clSharedMemAllocINTEL)
        || call.number(Param::flags).is_some_and(|it| it & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0)
}

fn duration(call: &Call) -> u64 {
    call.time().end.saturating_sub(call.time().start)
}
