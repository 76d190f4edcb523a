//! What a program could do to be faster, and how much that could save at most.

use std::cmp::Reverse;

use clmux_kit::Journal;
use clmux_kit::text::counted;

use super::figures::{Builds, Commands, Launch, Place, Remark, Summary, scaled, total};
use crate::records::layout::{Habit, HabitRow};
use crate::text::{duration, grouped, size};

const MOST_REMARKS: usize = 5;
/// In percent of the wall time.
const LEAST_SAVING: u64 = 5;
/// Fewer needless calls make no loop.
const OFTEN: u64 = 4;
/// A launch of fewer nanoseconds is ruled by its latency, and a longer one by its work.
const SMALL_LAUNCH: u64 = 100_000;
/// The kernels' time, in percent of the time within which they ran, up to which they took turns.
const MOST_OVERLAP: u64 = 150;

/// The calls of one line that have one habit.
struct Needless<'a> {
    habit: Habit,
    place: Place,
    name: Option<String>,
    count: u64,
    saving: u64,
    made: u64,
    /// Added over the calls.
    bytes: u64,
    /// The first of their rows.
    commands: Option<&'a Commands>,
}

pub(super) fn remarks(journal: &Journal, summary: &Summary) -> Vec<Remark> {
    let wall = summary.time.wall_ns;
    let habits = by_line(journal, summary).into_iter().filter(|it| it.count >= OFTEN);
    let mut remarks = Vec::from_iter(habits.map(|it| it.remark()));
    remarks.extend(summary.repeated_builds.iter().map(built_again));
    remarks.extend(summary.kernels.iter().filter_map(|kernel| too_small(kernel, summary)));
    remarks.retain(|it| it.saving_ns >= scaled(wall, LEAST_SAVING, 100).max(1));
    remarks.sort_by_key(|it| Reverse(it.saving_ns));
    remarks.truncate(MOST_REMARKS);
    // The times of several threads or queues may add up to more.
    remarks.iter_mut().for_each(|it| it.saving_ns = it.saving_ns.min(wall));
    remarks
}

fn by_line<'a>(journal: &Journal, summary: &'a Summary) -> Vec<Needless<'a>> {
    let mut lines = Vec::<Needless<'a>>::new();
    for new in HabitRow::all(journal).filter_map(|row| Needless::read(journal, &row, summary)) {
        let is_like = |it: &&mut Needless<'_>| {
            (it.habit, it.place, &it.name) == (new.habit, new.place, &new.name)
        };
        let Some(line) = lines.iter_mut().find(is_like) else {
            lines.push(new);
            continue;
        };
        line.count = total([line.count, new.count]);
        line.saving = total([line.saving, new.saving]);
        line.made = total([line.made, new.made]);
        line.bytes = total([line.bytes, new.bytes]);
    }
    lines
}

impl<'a> Needless<'a> {
    fn read(journal: &Journal, row: &HabitRow, summary: &'a Summary) -> Option<Self> {
        let habit = *Habit::ALL.get(row.habit.get() as usize)?;
        let (count, on_host) = (Some(row.count.get()).filter(|&it| it > 0)?, row.time.get());
        let commands = summary
            .kernels
            .iter()
            .chain(&summary.transfers)
            .find(|it| it.number == row.command.get());
        let on_device = commands.map_or(0, |it| match (it.bytes, row.bytes.get()) {
            // The line may move other sizes too.
            (Some(all), each @ 1..) => scaled(it.time_ns, each.saturating_mul(count), all),
            (Some(_), 0) => it.median_ns.saturating_mul(count).min(it.time_ns),
            (None, _) => scaled(it.time_ns, count, it.runs),
        });
        let saving = match habit {
            Habit::WaitAfterLaunch if commands?.median_ns >= SMALL_LAUNCH => return None,
            Habit::WaitAfterLaunch => on_host.saturating_sub(on_device),
            _ => on_host.max(on_device),
        };
        Some(Self {
            habit,
            place: Place(journal.site(row.site.get())),
            name: journal.text(row.name.get()),
            count,
            saving,
            made: row.made.get(),
            bytes: row.bytes.get().saturating_mul(count),
            commands,
        })
    }

    fn remark(&self) -> Remark {
        let (count, made) = (grouped(self.count), grouped(self.made));
        let (kind, message, remedy) = match self.habit {
            Habit::KernelMadeAgain => (
                "kernel-made-again",
                format!(
                    "the kernel {:?} is made {made} times",
                    self.name.as_deref().unwrap_or_default()
                ),
                "Make it once and keep it. In pyopencl, each `program.name` makes a kernel.",
            ),
            Habit::BufferMadeAgain => (
                "buffer-made-again",
                format!(
                    "{count} buffers, {} in all, are made after one of their size was released",
                    size(self.bytes)
                ),
                "Make the buffer once, before the loop, or take it from a pool.",
            ),
            Habit::WaitAfterLaunch => (
                "wait-after-launch",
                format!(
                    "the host waits {count} times for one small launch, such as {:?}, and then makes the next",
                    self.commands.map_or("", |it| &it.name)
                ),
                "Wait once, after the loop. An in-order queue keeps the launches in order.",
            ),
            Habit::TinyTransfers => (
                "tiny-transfers",
                format!("{count} transfers of at most 4 kB each follow another such"),
                "Gather the pieces in one buffer, and move them with one call.",
            ),
            Habit::SameUpload => (
                "same-upload",
                format!(
                    "bytes that were uploaded before are uploaded again about {count} times, {} in all",
                    size(self.bytes)
                ),
                "Upload them once. If a kernel changes them, restore them from a second buffer on the device.",
            ),
        };
        Remark {
            kind,
            place: self.place,
            count: self.count,
            saving_ns: self.saving,
            message,
            remedy,
        }
    }
}

fn built_again(builds: &Builds) -> Remark {
    Remark {
        kind: "program-built-again",
        place: builds.place,
        count: builds.builds - 1,
        saving_ns: builds.time_ns.saturating_sub(builds.first_ns),
        message: format!(
            "one program is built {} times with the same options",
            grouped(builds.builds)
        ),
        remedy: "Build it once, and keep it and its context.",
    }
}

fn too_small(kernel: &Commands, summary: &Summary) -> Option<Remark> {
    let launch @ &Launch { busy_units: busy, units, .. } = kernel.launch.as_ref()?;
    if busy == 0
        || busy > units / 2
        || kernel.median_ns < SMALL_LAUNCH
        || has_overlapped(launch, summary)
    {
        return None;
    }
    Some(Remark {
        kind: "launch-too-small",
        place: kernel.place,
        count: kernel.runs,
        saving_ns: scaled(kernel.time_ns, units - busy, units),
        message: format!(
            "the kernel {:?} runs for {} on at most {busy} of {}",
            kernel.name,
            duration(kernel.median_ns),
            counted(units, "compute unit")
        ),
        remedy: "Split its work among more work-groups, at least one for each compute unit.",
    })
}

/// Whether the kernels of its device and period took longer than that, and so used each other's idle units.
fn has_overlapped(launch: &Launch, summary: &Summary) -> bool {
    let (mut period, mut busy_ns) = (launch.period.clone(), 0_u64);
    for kernel in &summary.kernels {
        if let Some(other) = &kernel.launch
            && other.device == launch.device
            && other.period.start < launch.period.end
            && launch.period.start < other.period.end
        {
            period = period.start.min(other.period.start)..period.end.max(other.period.end);
            busy_ns = busy_ns.saturating_add(kernel.time_ns);
        }
    }
    let without_builds = summary.time.wall_ns.saturating_sub(summary.time.building_ns);
    let span = period.end.saturating_sub(period.start).min(without_builds);
    busy_ns > scaled(span, MOST_OVERLAP, 100)
}
