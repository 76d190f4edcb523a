//! Which of a call's findings is written, and when. A call gets at most one, since one mistake
//! often breaks the rules after it.

use clmux_check_rules::Rule;
use clmux_kit::Outcome;
use clmux_kit::cl::*;

use super::answers::{queries, refusals};
use super::context::RuleContext;
use crate::order::Command;
use crate::report::{Caller, Finding, Reporter, Written};

#[derive(Default)]
pub(crate) struct CallFindings {
    /// Whether an error has been found, though its rule may be off.
    pub(crate) has_error: bool,
    written: Option<Written>,
    /// The warnings, and the findings that wait for the driver's verdict.
    held: Vec<Finding>,
}

impl CallFindings {
    /// Writes an error at once, since the driver may crash on it. The status is for a call that
    /// must not get there.
    pub(crate) fn before_driver(
        cx: &mut RuleContext<'_>,
        reporter: &Reporter,
    ) -> Result<Self, cl_int> {
        let (errors, held): (Vec<_>, _) =
            cx.findings.drain(..).partition(|it| it.is_error() && it.refusals.is_empty());
        let refusal = cx.refusal.filter(|(rule, _)| reporter.wants(*rule));
        // The reason for a refusal comes first.
        let is_next =
            |it: &&Finding| refusal.map_or(reporter.wants(it.rule), |(rule, _)| it.rule == rule);
        let written = errors
            .iter()
            .find(is_next)
            .and_then(|error| reporter.report(Caller::of(cx.call), error));
        match refusal {
            Some((_, status)) => Err(status),
            None => Ok(Self { has_error: !errors.is_empty(), written, held }),
        }
    }

    /// `is_past` says whether the program knew before this call that a command has ended, and
    /// `fault` blames a failure on an earlier kernel.
    pub(crate) fn after_driver(
        self,
        cx: &RuleContext<'_>,
        outcome: &Outcome,
        reporter: &Reporter,
        is_past: impl Fn(&Command) -> bool,
        fault: impl FnOnce() -> Option<Finding>,
    ) {
        let (call, mut held) = (cx.call, self.held.into_iter());
        let finding = match (self.has_error, outcome.failed()) {
            (true, true) => None,
            (true, false) => {
                const LINE: &str =
                    "this driver lets the call through, but the specification does not";
                if let Some(written) = self.written {
                    reporter.add_line(written, LINE);
                }
                None
            }
            (false, false) => held
                .find(|it| it.refusals.is_empty())
                .or_else(|| queries::check_answer(cx, outcome, is_past)),
            (false, true) => {
                let is_too_large =
                    matches!(outcome.status, CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES);
                let explains = |it: &Finding| {
                    it.refusals.contains(&outcome.status)
                        || is_too_large && it.rule == Rule::KernelLimit
                };
                held.filter(explains)
                    .min_by_key(|it| !it.is_error())
                    .map(Finding::unfolded)
                    .or_else(fault)
                    .or_else(|| refusals::explain(cx, outcome, is_past))
            }
        };
        if let Some(finding) = finding {
            reporter.report(Caller::of(call), &finding);
        }
    }
}
