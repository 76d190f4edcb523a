//! The findings that rest on ELF files, on the dynamic linker and on the kernel's view of the GPUs.

mod gpus;
mod libraries;
mod nvidia;
mod process;
mod variables;

pub(super) use libraries::cure as cure_driver;
pub(super) use process::cure as cure_in_program;
pub(super) use variables::cure_kernel;

use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::report::{Finding, Report};

/// Adds them to those that were found so far.
pub(super) fn add(findings: &mut Vec<Finding>, report: &Report, context: &DoctorContext<'_>) {
    findings.extend(variables::of(report, context));
    findings.extend(gpus::of(report, context, findings));
    findings.extend(process::of(report, context));
}
