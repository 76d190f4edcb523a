//! Findings about the loader that programs get.

use std::path::Path;

use clmux_discovery::system::LOADER_NAME;

use crate::commands::doctor::report::{Finding, Loader, LoaderRole, Report, Severity};
use crate::os;
use crate::remedy::Remedy;

pub(super) fn of(report: &Report) -> Vec<Finding> {
    let under_run =
        || Remedy::new("run a program on clmux", format!("{} run -- clinfo", os::own_name()));
    let Some(in_use) = report.loader_in_use() else {
        let cause = format!("programs find no {LOADER_NAME} that loads, so they cannot use OpenCL");
        return vec![Severity::Fault.finding("no_loader", cause, under_run())];
    };
    if in_use.identity.is_clmux() {
        return Vec::new();
    }
    let title = in_use.identity.title();
    let ours = report
        .loaders
        .iter()
        .find(|loader| loader.role != LoaderRole::UnderRun && loader.identity.is_clmux());
    if let Some(Loader { identity: ours, .. }) = ours
        && let Some(command) = os::prefer_loader(Path::new(&ours.path))
    {
        let cause = format!("{} ({title}) shadows clmux's {}", in_use.identity.path, ours.path);
        let remedy = Remedy::new("put clmux's first", command);
        return vec![Severity::Fault.finding("shadowed", cause, remedy)];
    }
    if let Some(failure) = &in_use.failure {
        let cause = format!("programs get {title}; one that asked it for platforms {failure}");
        return vec![Severity::Fault.finding("other_loader", cause, under_run())];
    }
    let blind = in_use.platforms == Some(0) && !report.order.is_empty();
    let cause = if blind {
        format!("programs get {title}, which finds none of these platforms")
    } else {
        format!("programs get {title}, which heeds none of clmux's own settings")
    };
    vec![Severity::fault_if(blind).finding("other_loader", cause, under_run())]
}
