//! A program that sees other files than the doctor does.

use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::report::{Finding, Report, Severity};
use crate::os::{self, Packaging};
use crate::remedy::Remedy;

const UNCONFINED: &str = "it sees this machine's drivers, but brings its own libraries, which may \
                          be too old for them, and perhaps its own loader";

pub(super) fn of(report: &Report, context: &DoctorContext<'_>) -> Option<Finding> {
    let (executable, words) = context.executed.as_ref()?;
    let plain_build = || {
        Remedy::new(
            "if a driver fails only there, use the distribution's build of the program",
            None,
        )
    };
    let (is_confined, cause, remedy) = match Packaging::of(executable, words)? {
        Packaging::Snap { name, is_classic: false } => (
            true,
            "a snap, which sees neither clmux nor this machine's drivers: it has only those \
             that it brings, and NVIDIA's if snapd passes that in"
                .to_owned(),
            Remedy::new(
                "for these drivers, use a build that is no snap; for its own, see that its `opengl` \
                 interface is connected",
                format!("snap connections {}", os::quote(name)),
            ),
        ),
        Packaging::Flatpak { id } => (
            true,
            "a Flatpak, which sees neither clmux nor this machine's drivers: it has only its own and \
             those of its runtime's GL extensions, where NVIDIA's must match the kernel's module"
                .to_owned(),
            Remedy::new(
                "for these drivers, use a build that is no Flatpak; to see its own",
                format!(
                    "flatpak run --command=find {} /app /etc/ /usr/lib -name '*.icd'",
                    os::quote(id)
                ),
            ),
        ),
        Packaging::Snap { .. } => (false, format!("a classic snap: {UNCONFINED}"), plain_build()),
        Packaging::AppImage => (false, format!("an AppImage: {UNCONFINED}"), plain_build()),
    };
    let was_missed = report.program.as_ref().is_some_and(|run| !run.got_a_platform());
    let severity = Severity::fault_if(is_confined && was_missed);
    Some(severity.finding("packaged_program", format!("the program is {cause}"), remedy))
}
