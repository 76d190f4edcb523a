//! Counts and times, by function and by kernel.

#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::SLOTS;

use crate::call::Call;
use crate::generated::functions::FUNCTIONS;
use crate::lock::Lock;
use crate::text::{counted, duration};
use crate::tracer::thread_number;

/// Threads count in different sets, so that they do not fight over cache lines.
const SETS: usize = 16;

#[derive(Default)]
struct Counters {
    calls: AtomicU64,
    errors: AtomicU64,
    time: AtomicU64,
}

#[derive(Clone, Default)]
struct Row {
    name: String,
    count: u64,
    errors: u64,
    time: u64,
}

pub(crate) struct Summary {
    /// `SETS` times over, one for each slot.
    functions: Vec<Counters>,
    kernels: Lock<BTreeMap<Arc<str>, Row>>,
}

impl Summary {
    pub(crate) fn new() -> Self {
        let functions = (0..SETS * SLOTS).map(|_| Counters::default()).collect();
        Self { functions, kernels: Lock::default() }
    }

    pub(crate) fn count(&self, call: &Call<'_>) {
        let counters =
            &self.functions[thread_number() as usize % SETS * SLOTS + call.slot as usize];
        counters.calls.fetch_add(1, Relaxed);
        counters.time.fetch_add(call.duration(), Relaxed);
        if call.failed {
            counters.errors.fetch_add(1, Relaxed);
        }
    }

    /// Counts a run that took `time`, or one that ended in an error.
    pub(crate) fn count_kernel(&self, name: &Arc<str>, time: Option<u64>) {
        self.kernels.with(|kernels| {
            let row = kernels.entry(name.clone()).or_default();
            row.count += 1;
            row.errors += u64::from(time.is_none());
            row.time = row.time.saturating_add(time.unwrap_or(0));
        });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.functions.iter().all(|counters| counters.calls.load(Relaxed) == 0)
    }

    pub(crate) fn report(&self, process: u32) -> String {
        let mut functions = vec![Row::default(); SLOTS];
        for set in self.functions.chunks(SLOTS) {
            for ((row, counters), function) in functions.iter_mut().zip(set).zip(&FUNCTIONS) {
                function.name.clone_into(&mut row.name);
                row.count += counters.calls.load(Relaxed);
                row.errors += counters.errors.load(Relaxed);
                row.time += counters.time.load(Relaxed);
            }
        }
        functions.retain(|row| row.count > 0);
        let calls = counted(functions.iter().map(|row| row.count).sum(), "call");
        let errors = counted(functions.iter().map(|row| row.errors).sum(), "error");
        let kernels = self.kernels.with(|kernels| {
            let named = |(name, row): (&Arc<str>, &Row)| Row {
                name: name.escape_debug().to_string(),
                ..*row
            };
            kernels.iter().map(named).collect()
        });
        format!("[{process}] summary: {calls}, {errors}\n")
            + &table(["calls", "errors", "host time", "mean", "function"], functions)
            + &table(["runs", "errors", "device time", "mean", "kernel"], kernels)
    }
}

/// The row that took longest comes first.
fn table(heading: [&str; 5], mut rows: Vec<Row>) -> String {
    let mut table = String::new();
    let mut add = |[count, errors, time, mean, name]: [&str; 5]| {
        _ = writeln!(table, "{count:>10} {errors:>7} {time:>12} {mean:>10}  {name}");
    };
    if !rows.is_empty() {
        add(heading);
    }
    rows.sort_by_key(|row| Reverse(row.time));
    for Row { name, count, errors, time } in rows {
        let [total, mean] = [time, time / count].map(|time| duration(time).to_string());
        add([&count.to_string(), &errors.to_string(), &total, &mean, &name]);
    }
    table
}
