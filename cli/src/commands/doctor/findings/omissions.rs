//! Findings about what is missing though nothing failed.

use std::env;
use std::path::{Path, PathBuf};

use clmux_discovery::pipeline::warnings;
use clmux_discovery::search::{Candidate, Search, Source};
use clmux_discovery::{Code, Location, Rejection, Settings};

use crate::child::{Kernel, Loaded};
use crate::commands::doctor::context::{DoctorContext, Progress};
use crate::commands::doctor::machine::{self, KnownDriver};
use crate::commands::doctor::report::{Finding, POCL, Report, Severity};
use crate::drivers::installed;
use crate::drivers::registration;
use crate::drivers::scope::Scope;
use crate::os;
use crate::remedy::Remedy;

/// `idle_patterns` are the warnings about patterns that match no device.
pub(super) fn of(
    report: &Report,
    context: &DoctorContext<'_>,
    idle_patterns: Vec<String>,
    earlier: &[Finding],
) -> Vec<Finding> {
    let DoctorContext { prefix, settings, .. } = context;
    let here = installed::search(settings, &prefix.location()).candidates;
    let usual = installed::usual(&prefix.location());
    let is_named = |library: &PathBuf| {
        // A remedy for its vendor file may lead there already.
        let quoted = os::quote(library);
        earlier.iter().filter_map(|it| it.command.as_ref()).any(|line| line.contains(&quoted))
            || here.iter().chain(&usual).any(|candidate| installed::leads_to(candidate, library))
    };
    let known = machine::known_drivers().into_iter();
    let unregistered = known.filter(|known| !known.libraries.iter().any(is_named));

    let mut findings: Vec<_> =
        unregistered.filter_map(|known| no_vendor_file(&known, report, context)).collect();
    findings.extend(conda_drivers(report, context, &here));
    findings.extend(hidden_by_variable(report, settings, &here, &usual));
    findings.extend(warnings::about_rank(settings).map(|cause| {
        let advice = "under a launcher that clmux does not know, set LOCAL_RANK for each task";
        Severity::Note.finding("no_rank", cause, Remedy::new(advice, None))
    }));

    let named = report.drivers.iter().map(|driver| &driver.subject.candidate.name);
    let of_drivers = warnings::about_drivers(settings, &named.collect::<Vec<_>>());
    for (variable, causes) in [("CLMUX_DRIVERS", of_drivers), ("CLMUX_DEVICES", idle_patterns)] {
        let remedy = || Remedy::new("correct it, or choose all", os::set_variable(variable, "all"));
        let finding = |cause| Severity::fault_if(!report.ok).finding("no_match", cause, remedy());
        findings.extend(causes.into_iter().map(finding));
    }
    findings
}

/// In a container, NVIDIA's runtime brings the library and leaves the vendor file behind.
fn no_vendor_file(
    known: &KnownDriver,
    report: &Report,
    context: &DoctorContext<'_>,
) -> Option<Finding> {
    let KnownDriver { name, libraries } = known;
    // Another build of it is in use, or the user knows of it.
    let namesakes = || report.drivers.iter().map(|it| &it.subject).filter(|it| it.name == *name);
    if namesakes().any(|subject| subject.refusal.as_ref().is_none_or(|refusal| !refusal.is_fault()))
    {
        return None;
    }
    let Tried { library, loaded, is_plain } = best_of(libraries, context)?;
    let mut devices: Vec<_> = loaded.devices().map(|device| device.name.as_str()).collect();
    devices.dedup();
    let remedy = || {
        if is_plain {
            let advice = "it is no ICD, so make it the only driver";
            return Remedy::new(advice, os::set_variable("CLMUX_BACKEND", library));
        }
        let name = Some(*name).filter(|_| namesakes().next().is_none());
        registering(library, name, report, context.settings)
    };
    let (detail, remedy) = match &loaded.outcome {
        _ if !devices.is_empty() => (format!("it would give {}", devices.join(", ")), remedy()),
        // As the back end, it would take the place of the drivers that work.
        Ok(_) | Err(Rejection::NoPlatforms) if is_plain => (
            "it has no devices here".into(),
            Remedy::new("it is no ICD either, so no vendor file would help", None),
        ),
        Ok(_) | Err(Rejection::NoPlatforms) => ("it has no devices here".into(), remedy()),
        Err(refusal) => (refusal.to_string(), Remedy::new(refusal.remedy(), None)),
    };
    let severity = Severity::fault_if(!devices.is_empty());
    let cause = format!("{} is a driver, but no vendor file names it; {detail}", library.display());
    Some(severity.finding("no_vendor_file", cause, remedy).about(known.name))
}

struct Tried<'a> {
    library: &'a Path,
    loaded: Loaded,
    /// Some boards' libraries are no ICDs, so no vendor file can name them.
    is_plain: bool,
}

/// The first that has a device, or else the first that may have OpenCL. Some have only OpenGL ES.
fn best_of<'a>(libraries: &'a [PathBuf], context: &DoctorContext<'_>) -> Option<Tried<'a>> {
    let has_no_entry = |loaded: &Loaded| matches!(loaded.outcome, Err(Rejection::NoEntry(_)));
    let mut first = None;
    for library in libraries {
        let _progress = Progress::with(library.display());
        let as_icd = context.trials.load(library, &Source::Filenames);
        let is_plain = has_no_entry(&as_icd);
        let loaded = if is_plain { context.trials.load(library, &Source::Backend) } else { as_icd };
        let tried = Tried { library, loaded, is_plain };
        if tried.loaded.devices().next().is_some() {
            return Some(tried);
        }
        if !has_no_entry(&tried.loaded) {
            first.get_or_insert(tried);
        }
    }
    first
}

/// Registers the library where the loader in use will look, in this environment.
fn registering(library: &Path, name: Option<&str>, report: &Report, settings: &Settings) -> Remedy {
    let ours = report.loader_in_use().is_none_or(|loader| loader.identity.is_clmux());
    let searched = |scope: &Scope| {
        installed::redirection(settings).is_none()
            || report
                .places
                .iter()
                .any(|place| registration::holds_registrations(&place.folder, *scope))
            || settings.vendors.iter().any(|item| registration::holds_registrations(item, *scope))
    };
    match ours.then_some(Scope::USER).into_iter().chain([Scope::SYSTEM]).find(searched) {
        Some(scope) => {
            let name = name.map(|name| format!(" --name {name}")).unwrap_or_default();
            let start = scope.command_start("register");
            Remedy::new("register it", format!("{start}{name} {}", os::quote(library)))
        }
        None => {
            let list =
                env::join_paths(settings.filenames.iter().map(|own| &**own).chain([library]));
            Remedy::new(
                "name it in a variable, since the vendor folders are not searched",
                list.ok().map(|list| os::set_variable("OCL_ICD_FILENAMES", list)),
            )
        }
    }
}

/// They are built against the environment's libraries, so other programs get them only on request.
fn conda_drivers(
    report: &Report,
    context: &DoctorContext<'_>,
    here: &[Candidate],
) -> Option<Finding> {
    let environment = PathBuf::from(env::var_os("CONDA_PREFIX")?);
    let vendors = vec![environment.join("etc/OpenCL/vendors")];
    let only_those = Settings { vendors, ..Settings::from_sources(&|_| None, None, &Vec::new) };
    let theirs = Search::for_drivers(&only_those, &Location::default()).candidates;
    let theirs =
        theirs.iter().filter_map(|it| Some((it.name.as_str(), it.library.as_deref().ok()?)));
    let (names, libraries): (Vec<_>, Vec<_>) = theirs
        .filter(|(_, library)| !here.iter().any(|it| installed::leads_to(it, library)))
        .unzip();
    let cause = format!(
        "the drivers of the conda environment {} ({}) reach only that environment's own programs",
        environment.display(),
        names.join(", ")
    );
    let list =
        env::join_paths(context.settings.filenames.iter().map(PathBuf::as_path).chain(libraries))
            .ok()?;
    let remedy = Remedy::new(
        "to give them to other programs too",
        os::set_variable("OCL_ICD_FILENAMES", list),
    );
    (!names.is_empty())
        .then(|| Severity::fault_if(!report.ok).finding("conda_drivers", cause, remedy))
}

fn hidden_by_variable(
    report: &Report,
    settings: &Settings,
    here: &[Candidate],
    usual: &[Candidate],
) -> Option<Finding> {
    let variable = installed::redirection(settings)?;
    let is_hidden = |candidate: &&Candidate| {
        let found = |library| {
            here.iter()
                .any(|own| own.source == candidate.source || installed::leads_to(own, library))
        };
        candidate.library.as_deref().is_ok_and(|library| !found(library))
    };
    let names: Vec<_> = usual.iter().filter(is_hidden).map(|hidden| hidden.name.as_str()).collect();
    let cause = format!("{variable} hides these drivers: {}", names.join(", "));
    let remedy = Remedy::new("to search the usual folders", os::unset_variable(variable));
    (!names.is_empty())
        .then(|| Severity::fault_if(!report.ok).finding("hidden_by_variable", cause, remedy))
}

/// The last word where no device was even tried, unless `findings` lead to one.
pub(super) fn nothing_to_run_on(report: &Report, findings: &[Finding]) -> Option<Finding> {
    let explained = findings.iter().any(|finding| finding.severity == Severity::Fault);
    if explained
        || report.devices().any(|device| matches!(device.kernel, Kernel::Ran | Kernel::Failed(_)))
    {
        return None;
    }
    let refused = |code| report.drivers.iter().find(|driver| driver.subject.is_refused_as(&[code]));
    let choose_all = |variable| Remedy::new("choose all", os::set_variable(variable, "all"));
    let (code, cause, remedy) = if report.devices().any(|device| device.kernel == Kernel::LeftOut) {
        ("all_left_out", "CLMUX_DEVICES leaves no device", choose_all("CLMUX_DEVICES"))
    } else if refused(Code::LeftOut).is_some() {
        (
            "all_left_out",
            "CLMUX_DRIVERS leaves no driver with a device",
            choose_all("CLMUX_DRIVERS"),
        )
    } else if let Some(driver) = refused(Code::Disabled) {
        let remedy = Remedy::new("enable one", Scope::USER.command("enable", &driver.subject.name));
        ("all_left_out", "no driver with a device is enabled", remedy)
    } else if report.drivers.is_empty() {
        ("no_driver", "programs find no OpenCL driver", machine::install_a_driver())
    } else if report.drivers.iter().any(|driver| driver.has_platform(POCL)) {
        let remedy = Remedy::new(
            "to hear what PoCL lacks, have it speak",
            os::set_variable("POCL_DEBUG", "err,warn"),
        );
        ("no_device", "no driver has a device on this machine, not even PoCL", remedy)
    } else {
        ("no_device", "no driver has a device on this machine", machine::install_a_driver())
    };
    Some(Severity::Fault.finding(code, cause.into(), remedy))
}
