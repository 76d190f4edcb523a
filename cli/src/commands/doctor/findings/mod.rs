//! From what was seen to what is wrong, and what to do. Where a child can try a remedy first, it does.

mod devices;
mod faults;
mod loaders;
mod omissions;
mod program;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use super::context::DoctorContext;
use super::report::{Finding, Report};

/// The faults, and then the notes. `idle_patterns` are the warnings about patterns that match no device.
pub(super) fn all(
    report: &Report,
    context: &DoctorContext<'_>,
    idle_patterns: Vec<String>,
) -> Vec<Finding> {
    let mut findings = faults::of(report, context);
    findings.extend(omissions::of(report, context, idle_patterns, &findings));
    system::add(&mut findings, report, context);
    findings.extend(devices::of(report, context, &findings));
    findings.extend(omissions::nothing_to_run_on(report, &findings));
    findings.extend(loaders::of(report));
    findings.extend(program::of(report, context, &findings));
    findings.sort_by_key(|finding| finding.severity);
    // A driver that is named twice is tried twice.
    findings.dedup_by(|one, other| one.cause == other.cause);
    findings
}
