//! The summary as text. A `~` marks an estimate.

use std::fmt::{self, Display, Formatter};

use clmux_kit::text::counted;

use super::figures::{Builds, Calls, Commands, Launch, Place, Summary, scaled, total};
use crate::records::KEPT_TIMES;
use crate::text::{duration, size};

/// The rest of a table is folded into one row.
const MOST_ROWS: usize = 15;
/// Calls that take fewer nanoseconds each are folded too, unless they add up to 1% of the run.
const QUICK_CALL: u64 = 1_000_000;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (calls, errors) = (counted(self.calls, "call"), counted(self.errors, "error"));
        writeln!(f, "[{}] summary: {calls}, {errors}", self.process)?;
        self.write_times(f)?;
        write_commands(f, &self.kernels, "kernel")?;
        if self.kernels.iter().any(Commands::is_estimate) {
            writeln!(f, "  ~ is an estimate: of very short launches, only a sample is timed")?;
        }
        write_commands(f, &self.transfers, "     bytes  transfer")?;
        write_commands(f, &self.other_commands, "command")?;
        self.write_waits(f)?;
        self.write_calls(f)?;
        writeln!(
            f,
            "  blocked: {} in {}",
            duration(self.time.blocked_ns),
            counted(self.blocking_calls, "call")
        )?;
        writeln!(f, "  peak memory: {}", size(self.peak_memory))?;
        for builds in self.repeated_builds.iter().take(MOST_ROWS) {
            writeln!(f, "  {builds}")?;
        }
        for remark in &self.remarks {
            let (saving, share) = (duration(remark.saving_ns), self.share(remark.saving_ns));
            writeln!(
                f,
                "  could save up to {saving} ({share}%): {}{}",
                remark.message, remark.place
            )?;
            writeln!(f, "    {}", remark.remedy)?;
        }
        Ok(())
    }
}

impl Summary {
    fn share(&self, time: u64) -> u64 {
        scaled(time, 200, self.time.wall_ns).div_ceil(2)
    }

    fn write_times(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let time = &self.time;
        let is_estimate = self.kernels.iter().any(Commands::is_estimate);
        writeln!(f, "{:>12}        wall time", duration(time.wall_ns))?;
        for (part, is_estimate, name) in [
            (time.building_ns, false, "host: building"),
            (time.blocked_ns, false, "host: blocked"),
            (time.other_calls_ns, false, "host: in other calls"),
            (time.outside_ns, false, "host: outside OpenCL"),
            (time.kernels_ns, is_estimate, "device: busy with kernels"),
            (time.transfers_ns, false, "device: transfers"),
        ] {
            writeln!(f, "{:>12} {:>4}%  {name}", marked(part, is_estimate), self.share(part))?;
        }
        Ok(())
    }

    fn write_waits(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.waits.is_empty() {
            return Ok(());
        }
        let mut row = |calls: &dyn Display, time: &str, name: &str| {
            writeln!(f, "{calls:>10} {time:>20}  {name}")
        };
        row(&"calls", "blocked", "wait")?;
        let (shown, rest) = self.waits.split_at(self.waits.len().min(MOST_ROWS));
        for it in shown {
            row(&it.calls, &duration(it.time_ns), &format!("{}{}", it.function, it.place))?;
        }
        if !rest.is_empty() {
            let time = duration(total(rest.iter().map(|it| it.time_ns)));
            row(
                &total(rest.iter().map(|it| it.calls)),
                &time,
                &counted(rest.len() as u64, "other line"),
            )?;
        }
        Ok(())
    }

    fn write_calls(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let matters = |it: &&Calls| {
            it.errors > 0
                || it.time_ns / it.calls >= QUICK_CALL
                || it.time_ns >= self.time.wall_ns / 100
        };
        let (shown, rest): (Vec<_>, Vec<_>) = self.functions.iter().partition(matters);
        writeln!(
            f,
            "{:>10} {:>7} {:>12} {:>10}  function",
            "calls", "errors", "host time", "mean"
        )?;
        let mut row = |calls: u64, errors: u64, time: u64, name: &str| {
            let [time, mean] = [time, time / calls].map(duration);
            writeln!(f, "{calls:>10} {errors:>7} {time:>12} {mean:>10}  {name}")
        };
        for it in shown {
            let query = it.query.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
            row(it.calls, it.errors, it.time_ns, &format!("{}{query}", it.function))?;
        }
        if !rest.is_empty() {
            let (calls, time) = (rest.iter().map(|it| it.calls), rest.iter().map(|it| it.time_ns));
            row(total(calls), 0, total(time), "other calls")?;
        }
        Ok(())
    }
}

fn write_commands(f: &mut Formatter<'_>, all: &[Commands], title: &str) -> fmt::Result {
    if all.is_empty() {
        return Ok(());
    }
    let mut row = |[runs, errors, time, median, max, name]: [&str; 6]| {
        writeln!(f, "{runs:>10} {errors:>7} {time:>12} {median:>10} {max:>10}  {name}")
    };
    row(["runs", "errors", "device time", "median", "max", title])?;
    let (shown, rest) = all.split_at(all.len().min(MOST_ROWS));
    for it in shown {
        let bytes = it.bytes.map(|bytes| format!("{:>10}  ", size(bytes))).unwrap_or_default();
        let details = it.launch.as_ref().map(|launch| details(it, launch, all)).unwrap_or_default();
        row([
            &it.runs.to_string(),
            &it.errors.to_string(),
            &marked(it.time_ns, it.is_estimate()),
            &marked(it.median_ns, it.timed_runs > KEPT_TIMES as u64),
            &marked(it.max_ns, it.is_estimate()),
            &format!("{bytes}{}{details}{}", it.name.escape_debug(), it.place),
        ])?;
    }
    if !rest.is_empty() {
        let sum = |part: fn(&Commands) -> u64| total(rest.iter().map(part));
        let (runs, errors) = (sum(|it| it.runs).to_string(), sum(|it| it.errors).to_string());
        let time = marked(sum(|it| it.time_ns), rest.iter().any(Commands::is_estimate));
        row([&runs, &errors, &time, "", "", &counted(rest.len() as u64, "other row")])?;
    }
    Ok(())
}

/// A kernel's sizes, and its source and its device where others of its name have others.
fn details(kernel: &Commands, launch: &Launch, all: &[Commands]) -> String {
    let namesakes = || all.iter().filter(|it| it.name == kernel.name).flat_map(|it| &it.launch);
    let mut text = String::new();
    if let Some(source) = &launch.source
        && namesakes().any(|it| it.source != launch.source)
    {
        text += &format!(" #{source:.6}");
    }
    if !launch.global_size.is_empty() {
        text += &format!(" {:?}", launch.global_size);
    }
    if !launch.local_size.is_empty() {
        text += &format!(" by {:?}", launch.local_size);
    }
    if let Some(device) = &launch.device
        && namesakes().any(|it| it.device != launch.device)
    {
        text += &format!(" on {}", device.escape_debug());
    }
    text
}

fn marked(time: u64, is_estimate: bool) -> String {
    format!("{}{}", if is_estimate { "~" } else { "" }, duration(time))
}

impl Display for Builds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "built {} times, with the same options, in {}: ",
            self.builds,
            duration(self.time_ns)
        )?;
        match self.source_bytes {
            Some(bytes) => write!(f, "a source of {}", size(bytes))?,
            None => write!(f, "a binary")?,
        }
        if let Some(names) = &self.kernels {
            write!(f, " with {names:?}")?;
        }
        write!(f, ", again{}", self.place)
    }
}

/// ` at main (blur.c:41)`, or nothing.
impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |site| write!(f, " at {site}"))
    }
}
