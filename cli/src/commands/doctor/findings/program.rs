//! Findings about the program that was run.

use super::system;
use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::program::{ProgramRun, Verdict};
use crate::commands::doctor::report::{Driver, Finding, Report, Severity};
use crate::os;
use crate::remedy::Remedy;

pub(super) fn of(
    report: &Report,
    context: &DoctorContext<'_>,
    earlier: &[Finding],
) -> Vec<Finding> {
    let Some(run) = &report.program else { return Vec::new() };
    let mut findings = Vec::new();
    let mut verdicts: Vec<&Verdict> = Vec::new();
    for verdict in run.verdicts() {
        if !verdicts.contains(&verdict) {
            verdicts.push(verdict);
            findings.extend(refused_inside(verdict, run, report, context));
        }
    }
    if earlier.iter().any(|it| it.code == "packaged_program" && it.severity == Severity::Fault) {
        return findings;
    }
    if run.processes.is_empty() {
        let cause = "the program never asked clmux's library for a platform".into();
        let advice = "see that its own settings turn OpenCL on, and that it does not open a loader by a \
                      path, which `clmux run` cannot replace";
        findings.push(Severity::Fault.finding(
            "program_not_reached",
            cause,
            Remedy::new(advice, None),
        ));
    } else if !run.got_a_platform() && !report.order.is_empty() && findings.is_empty() {
        let cause =
            "the program found none of these drivers, so it or its script changes the variables"
                .into();
        let command = os::set_variable("CLMUX_LOG", "debug");
        let remedy = Remedy::new("to have its loader say which settings it has", command);
        findings.push(Severity::Fault.finding("program_sees_none", cause, remedy));
    }
    findings
}

/// A fault that the doctor did not meet in its own trials.
fn refused_inside(
    verdict: &Verdict,
    run: &ProgramRun,
    report: &Report,
    context: &DoctorContext<'_>,
) -> Option<Finding> {
    let Verdict { name, source, library, refusal, .. } = verdict;
    let refusal = refusal.as_ref().filter(|refusal| refusal.is_fault())?;
    let outside = report
        .drivers
        .iter()
        .find(|it| it.subject.source == *source && it.subject.library == *library);
    if outside
        .and_then(|it| it.subject.refusal.as_ref())
        .is_some_and(|it| it.code() == refusal.code())
    {
        return None;
    }
    let is_sound = outside.is_some_and(Driver::loads);
    let cause = format!("in the program, {name} (from {source}) is refused: {refusal}");
    let (cause, remedy) = match system::cure_in_program(verdict, refusal, run, context) {
        Some((detail, remedy)) => (format!("{cause}; {detail}"), remedy),
        None if is_sound => {
            let advice = "the driver loads elsewhere, so look at what the program's own script does to \
                          LD_LIBRARY_PATH and LD_PRELOAD";
            (cause, Remedy::new(advice, None))
        }
        None => (cause, Remedy::new(refusal.remedy(), None)),
    };
    Some(Severity::Fault.finding("refused_in_program", cause, remedy).about(name))
}
