//! Which drivers are for which GPU.

use clmux_discovery::search::Candidate;

use crate::commands::doctor::machine::{Gpu, Vendor};
use crate::commands::doctor::report::{Driver, RUSTICL, Report};

/// Whether it is the driver of the GPU's maker, by the name of its vendor file or its library.
pub(super) fn is_makers(gpu: &Gpu, candidate: &Candidate) -> bool {
    names_of(candidate).any(|name| gpu.vendor.has_driver_called(&name)) && !is_for_cpus(candidate)
}

/// Whether it is the maker's, or rusticl for a GPU that Mesa knows.
pub(super) fn serves(gpu: &Gpu, candidate: &Candidate) -> bool {
    is_makers(gpu, candidate)
        || gpu.mesa_driver().is_some() && names_of(candidate).any(|name| name.contains(RUSTICL))
}

/// Such a driver has its hardware on any machine.
pub(super) fn is_for_cpus(candidate: &Candidate) -> bool {
    names_of(candidate).any(|name| name.contains("pocl") || name.contains("intelocl"))
}

/// The maker's driver, if programs get it.
pub(super) fn makers_driver<'a>(gpu: &Gpu, report: &'a Report) -> Option<&'a Driver> {
    report.drivers.iter().find(|it| it.is_used() && is_makers(gpu, &it.subject.candidate))
}

/// Whether some GPU of this vendor is offered.
pub(super) fn offers_any(vendor: Vendor, report: &Report) -> bool {
    report.gpus.iter().any(|gpu| gpu.offered && gpu.hardware.vendor == vendor)
}

fn names_of(candidate: &Candidate) -> impl Iterator<Item = String> {
    let library = candidate.library.iter().filter_map(|library| library.file_name()?.to_str());
    library.chain([candidate.name.as_str()]).map(str::to_lowercase)
}
