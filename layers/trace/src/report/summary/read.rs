//! From the journal's rows to the summary's figures.

use std::cmp::Reverse;

use clmux_kit::cl::*;
use clmux_kit::{CallCount, Function, Journal, names};

use super::figures::{
    Builds, Calls, Commands, Launch, Place, Summary, Times, Waits, scaled, total,
};
use super::remarks::remarks;
use crate::profile::WAITS;
use crate::records::KEPT_TIMES;
use crate::records::layout::{Category, CommandRow, QueryRow, SourceRow, Totals, WaitRow, Word};

type Counts = [(Function, CallCount)];

impl Summary {
    pub(crate) fn read(journal: &Journal, totals: Totals, is_sudden: bool) -> Self {
        let counts = journal.call_counts();
        let [kernels, transfers, other_commands] =
            [Category::Kernel, Category::Transfer, Category::Other].map(|it| commands(journal, it));
        let functions = functions(journal, &counts);
        let failed_commands =
            kernels.iter().chain(&transfers).chain(&other_commands).map(|it| it.errors);
        let blocking = counts.iter().map(|(function, count)| match WAITS.contains(function) {
            true => (count.calls, count.time),
            false => (count.blocking_calls, count.blocking_time),
        });

        let end = if is_sudden { totals.last_seen.get() } else { clmux_kit::now() };
        let wall_ns = end.saturating_sub(totals.start.get());
        let in_calls = total(counts.iter().map(|(_, count)| count.time));
        let (building_ns, blocked_ns) =
            (building(journal, &counts), total(blocking.clone().map(|it| it.1)));
        let time = Times {
            wall_ns,
            building_ns,
            blocked_ns,
            other_calls_ns: in_calls.saturating_sub(total([building_ns, blocked_ns])),
            outside_ns: wall_ns.saturating_sub(in_calls),
            kernels_ns: total(kernels.iter().map(|it| it.time_ns)),
            transfers_ns: total(transfers.iter().map(|it| it.time_ns)),
        };
        let mut summary = Self {
            process: journal.process(),
            ended_suddenly: is_sudden,
            calls: total(counts.iter().map(|(_, count)| count.calls)),
            errors: total(functions.iter().map(|it| it.errors).chain(failed_commands)),
            time,
            blocking_calls: total(blocking.map(|it| it.0)),
            peak_memory: totals.peak_memory.get(),
            unfinished_commands: totals.untimed.get(),
            kernels,
            transfers,
            other_commands,
            waits: waits(journal),
            functions,
            repeated_builds: repeated_builds(journal),
            remarks: Vec::new(),
        };
        summary.remarks = remarks(journal, &summary);
        summary
    }
}

fn building(journal: &Journal, counts: &Counts) -> u64 {
    use Function::*;
    let builds = counts.iter().filter(|(function, _)| {
        matches!(function, clBuildProgram | clCompileProgram | clLinkProgram)
            || function.name().starts_with("clCreateProgram")
    });
    // PoCL compiles each kernel when it is asked for the binary.
    let binaries = QueryRow::all(journal).filter(|row| {
        row.function.get() == clGetProgramInfo as u64
            && matches!(row.name.get() as u32, CL_PROGRAM_BINARY_SIZES | CL_PROGRAM_BINARIES)
    });
    total(builds.map(|(_, count)| count.time).chain(binaries.map(|row| row.time.get())))
}

fn commands(journal: &Journal, category: Category) -> Vec<Commands> {
    let read = |row: CommandRow| {
        let (timed, skipped) = (row.timed.get(), row.skipped.get());
        let median_ns = median(journal, &row);
        let skipped_time = match row.sampled.get() {
            0 => median_ns.saturating_mul(skipped),
            sampled => scaled(row.sampled_time.get(), skipped, sampled),
        };
        Commands {
            name: journal.text(row.name.get()).unwrap_or_default(),
            place: Place(journal.site(row.site.get())),
            launch: (category == Category::Kernel).then(|| launch(journal, &row)),
            runs: total([timed, skipped, row.errors.get()]),
            errors: row.errors.get(),
            timed_runs: timed,
            time_ns: total([row.time.get(), skipped_time]),
            median_ns,
            max_ns: row.longest.get(),
            bytes: (category == Category::Transfer).then(|| row.bytes.get()),
            number: row.number.get(),
        }
    };
    let rows = CommandRow::all(journal).filter(|row| row.category.get() == category as u64);
    longest_first(rows.map(read).filter(|it| it.runs > 0), |it| it.time_ns)
}

fn median(journal: &Journal, row: &CommandRow) -> u64 {
    let Some(block) = journal.block(row.times.get()) else { return 0 };
    let mut times = block.load::<KEPT_TIMES>();
    let times = &mut times[..row.timed.get().clamp(1, KEPT_TIMES as u64) as usize];
    times.sort_unstable();
    times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])
}

fn launch(journal: &Journal, row: &CommandRow) -> Launch {
    let sizes =
        |words: [Word; 3]| words.into_iter().map(Word::get).take_while(|&it| it != 0).collect();
    Launch {
        source: Some(row.source.get()).filter(|&it| it != 0).map(|hash| format!("{hash:016x}")),
        device: journal.text(row.device.get()),
        global_size: sizes([row.global_x, row.global_y, row.global_z]),
        local_size: sizes([row.local_x, row.local_y, row.local_z]),
        units: row.units.get(),
        busy_units: row.busy_units.get(),
        period: row.first_at.get()..row.last_at.get(),
    }
}

fn functions(journal: &Journal, counts: &Counts) -> Vec<Calls> {
    let (queries, mut all) = (Vec::from_iter(QueryRow::all(journal)), Vec::new());
    for &(function, CallCount { calls, errors, time, .. }) in counts {
        let mut rest =
            Calls { function: function.name(), query: None, calls, errors, time_ns: time };
        for row in queries.iter().filter(|row| row.function.get() == function as u64) {
            rest.errors = rest.errors.saturating_sub(row.probes.get());
            if row.name.get() == 0 {
                continue;
            }
            let (calls, errors, time_ns) = (row.calls.get(), row.errors.get(), row.time.get());
            let query = Some(names::enumerant(row.name.get()).to_string());
            all.push(Calls { function: function.name(), query, calls, errors, time_ns });
            rest.calls = rest.calls.saturating_sub(calls);
            rest.errors = rest.errors.saturating_sub(errors);
            rest.time_ns = rest.time_ns.saturating_sub(time_ns);
        }
        all.push(rest);
    }
    longest_first(all.into_iter().filter(|it| it.calls > 0), |it| it.time_ns)
}

fn waits(journal: &Journal) -> Vec<Waits> {
    let read = |row: WaitRow| {
        Some(Waits {
            function: Function::all().nth(row.function.get() as usize)?.name(),
            place: Place(journal.site(row.site.get())),
            calls: row.calls.get(),
            time_ns: row.time.get(),
        })
    };
    longest_first(WaitRow::all(journal).filter_map(read), |it| it.time_ns)
}

fn repeated_builds(journal: &Journal) -> Vec<Builds> {
    let read = |row: SourceRow| Builds {
        kernels: journal.text(row.kernels.get()),
        source_bytes: Some(row.length.get()).filter(|&length| length > 0),
        place: Place(journal.site(row.site.get())),
        builds: row.builds.get(),
        time_ns: row.time.get(),
        first_ns: row.first_time.get(),
    };
    longest_first(SourceRow::all(journal).map(read).filter(|it| it.builds > 1), |it| it.time_ns)
}

fn longest_first<T>(rows: impl Iterator<Item = T>, time: fn(&T) -> u64) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| Reverse(time(row)));
    rows
}
