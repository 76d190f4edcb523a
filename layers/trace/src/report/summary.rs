//! Counts and times, by function, by command and by source.

use std::cmp::Reverse;
use std::fmt::Write;

use clmux_kit::text::counted;
use clmux_kit::{CallCount, Function, Journal};

use crate::records::layout::{Category, CommandRow, SourceRow, Totals};
use crate::text::{duration, size};

/// The functions that block without being asked to.
const WAITS: [Function; 3] =
    [Function::clFinish, Function::clWaitForEvents, Function::clMemBlockingFreeINTEL];

struct Row {
    name: String,
    count: u64,
    errors: u64,
    time: u64,
    bytes: Option<u64>,
}

pub(super) fn report(journal: &Journal, totals: Totals) -> String {
    let counts = journal.call_counts();
    let sum = |part: fn(Function, &CallCount) -> u64| {
        counts
            .iter()
            .fold(0, |sum: u64, (function, count)| sum.saturating_add(part(*function, count)))
    };
    let (calls, failed_calls) = (sum(|_, count| count.calls), sum(|_, count| count.errors));
    let blocked_calls =
        sum(|it, count| if WAITS.contains(&it) { count.calls } else { count.blocking_calls });
    let blocked_time =
        sum(|it, count| if WAITS.contains(&it) { count.time } else { count.blocking_time });
    let errors = CommandRow::all(journal)
        .fold(failed_calls, |sum, row| sum.saturating_add(row.errors.get()));
    let mut report = format!(
        "[{}] summary: {}, {}\n",
        journal.process(),
        counted(calls, "call"),
        counted(errors, "error")
    );

    let functions = counts.iter().map(|&(function, CallCount { calls, errors, time, .. })| Row {
        name: function.name().into(),
        count: calls,
        errors,
        time,
        bytes: None,
    });
    report += &table(["calls", "errors", "host time", "mean", "function"], functions);
    for category in [Category::Kernel, Category::Transfer, Category::Other] {
        let rows = CommandRow::all(journal)
            .filter(|row| row.category.get() == category as u64)
            .map(|row| Row {
                name: journal.text(row.name.get()).unwrap_or_default().escape_debug().to_string(),
                count: row.runs.get(),
                errors: row.errors.get(),
                time: row.time.get(),
                bytes: (category == Category::Transfer).then(|| row.bytes.get()),
            });
        let last =
            if category == Category::Transfer { "     bytes  transfer" } else { category.name() };
        report += &table(["runs", "errors", "device time", "mean", last], rows);
    }
    _ = writeln!(
        report,
        "  blocked: {} in {}",
        duration(blocked_time),
        counted(blocked_calls, "call")
    );
    _ = writeln!(report, "  peak memory: {}", size(totals.peak_memory.get()));
    let mut repeated: Vec<_> = SourceRow::all(journal).filter(|row| row.builds.get() > 1).collect();
    repeated.sort_by_key(|row| Reverse(row.time.get()));
    repeated.into_iter().fold(report, |report, row| report + &repeated_build(journal, row))
}

/// The row that took longest comes first.
fn table(heading: [&str; 5], rows: impl Iterator<Item = Row>) -> String {
    let mut rows: Vec<_> = rows.filter(|row| row.count > 0).collect();
    let mut table = String::new();
    let mut add = |[count, errors, time, mean, name]: [&str; 5]| {
        _ = writeln!(table, "{count:>10} {errors:>7} {time:>12} {mean:>10}  {name}");
    };
    if !rows.is_empty() {
        add(heading);
    }
    rows.sort_by_key(|row| Reverse(row.time));
    for Row { name, count, errors, time, bytes } in rows {
        let [total, mean] = [time, time / count].map(duration);
        let name = bytes.map_or(name.clone(), |bytes| format!("{:>10}  {name}", size(bytes)));
        add([&count.to_string(), &errors.to_string(), &total, &mean, &name]);
    }
    table
}

fn repeated_build(journal: &Journal, row: SourceRow) -> String {
    let options = match row.option_sets.get() {
        1 => "the same options".into(),
        count => format!("{count} sets of options"),
    };
    let mut line = format!(
        "  built {} times, with {options}, in {}: a source of {}",
        row.builds.get(),
        duration(row.time.get()),
        size(row.length.get()),
    );
    journal.text(row.kernels.get()).inspect(|names| _ = write!(line, " with {names:?}"));
    journal.site(row.site.get()).inspect(|site| _ = write!(line, ", again at {site}"));
    line + "\n"
}
