//! Windows has no counterpart of the findings in `linux/`: each import there names its DLL, and a
//! GPU's driver brings its OpenCL along.

use clmux_discovery::Rejection;

use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::program::{ProgramRun, Verdict};
use crate::commands::doctor::report::{Driver, Finding, Report};
use crate::remedy::Remedy;

pub(super) fn add(_: &mut [Finding], _: &Report, _: &DoctorContext<'_>) {}

pub(super) fn cure_driver(
    _: &Driver,
    _: &Rejection,
    _: &Report,
    _: &DoctorContext<'_>,
) -> Option<(String, Remedy)> {
    None
}

pub(super) fn cure_in_program(
    _: &Verdict,
    _: &Rejection,
    _: &ProgramRun,
    _: &DoctorContext<'_>,
) -> Option<(String, Remedy)> {
    None
}

pub(super) fn cure_kernel(_: &Driver, _: usize, _: &DoctorContext<'_>) -> Option<(String, Remedy)> {
    None
}
