//! What a program brings into its process, and that harms a driver there.

use std::fs;
use std::path::{Path, PathBuf};

use clmux_discovery::system::LOADER_NAME;
use clmux_discovery::{Code, Rejection};

use super::libraries::{Cure, preloading};
use super::versions;
use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::drivers::pattern_for;
use crate::commands::doctor::program::{OwnLoader, Process, ProgramRun, Verdict};
use crate::commands::doctor::report::{Finding, Report, Severity};
use crate::os;
use crate::remedy::Remedy;

pub(crate) fn of(report: &Report, context: &DoctorContext<'_>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(exports_llvm(report, context));
    if let Some(run) = &report.program {
        findings.extend(run.loaders.iter().filter_map(|it| own_loader(it, run, report, context)));
    }
    findings
}

/// For a driver that was refused in the program.
pub(crate) fn cure(
    verdict: &Verdict,
    refusal: &Rejection,
    run: &ProgramRun,
    context: &DoctorContext<'_>,
) -> Option<Cure> {
    // Of the libraries that the driver needs, those that the program has other copies of.
    let library = os::files_named(Path::new(verdict.library.as_ref()?)).into_iter().next()?;
    let process = run.processes.iter().find(|it| it.drivers.contains(verdict))?;
    let replaced = os::dependencies(&library)
        .into_iter()
        .filter_map(|(name, usual)| Some((own_copy(process, &library, &name, &usual)?, usual)));
    let (own, usual): (Vec<_>, Vec<_>) = replaced.unzip();
    if refusal.code() == Code::MissingVersion {
        let newer = versions::by_newer_copies(&library, refusal, &own, &context.trials);
        return newer.or_else(|| versions::without_cure(&library, refusal));
    }
    if !own.is_empty() {
        let own: Vec<_> = own.iter().map(|file| file.display().to_string()).collect();
        let detail =
            format!("the program has its own copy of what the driver needs: {}", own.join(", "));
        let command = os::set_variable("LD_PRELOAD", preloading(usual));
        return Some((detail, Remedy::new("have it load the system's", command)));
    }
    (refusal.code() == Code::Died).then(|| {
        (
            "the program may export symbols that take the place of the driver's own".into(),
            bind_deeply(&[&verdict.name]),
        )
    })
}

/// What `driver` gets for `name` in this process, unless that is the `usual` file.
fn own_copy(process: &Process, driver: &Path, name: &Path, usual: &Path) -> Option<PathBuf> {
    let mapped = process.libraries.iter().find(|it| it.ends_with(name)).cloned();
    // One that is not there yet is looked for on the program's run path too.
    let searched = || {
        let links = os::Links::of(driver).filter(|it| it.needed.iter().any(|it| it == name))?;
        links.files_for(name, &os::Links::of(&process.executable)?).into_iter().next()
    };
    mapped.or_else(searched).filter(|own| !is_same_file(own, usual))
}

/// A driver's calls into its LLVM then land in the program's, which is of another version.
fn exports_llvm(report: &Report, context: &DoctorContext<'_>) -> Option<Finding> {
    const NAMESPACE: &str = "_ZN4llvm";
    let in_run = report.program.iter().flat_map(|run| &run.processes).map(|it| &it.executable);
    let with_libraries = |program: &PathBuf| {
        [program.clone()]
            .into_iter()
            .chain(os::dependencies(program).into_iter().map(|(_, file)| file))
    };
    let mut files =
        in_run.chain(context.executed.iter().map(|(file, _)| file)).flat_map(with_libraries);
    let exporter = files.find(|file| os::exports_unversioned(file, NAMESPACE))?;

    let uses_another = |library: &Path| {
        let needs =
            os::files_named(library).first().map(|it| os::dependencies(it)).unwrap_or_default();
        needs.iter().any(|(name, file)| {
            name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"libLLVM"))
                && !is_same_file(file, &exporter)
        })
    };
    let exposed =
        report.drivers.iter().filter(|it| it.devices().next().is_some()).map(|it| &it.subject);
    let exposed = exposed.filter(|it| !context.settings.deep_bound.includes(&it.candidate.name));
    let exposed = exposed.filter(|it| it.candidate.library.as_deref().is_ok_and(uses_another));
    let names: Vec<_> = exposed.map(|subject| subject.name.as_str()).collect();
    let cause = format!(
        "{} exports an LLVM of its own, whose symbols take the place of those that {} needs; a build \
         may then fail or crash",
        exporter.display(),
        names.join(" and ")
    );
    let severity = Severity::fault_if(report.program.as_ref().is_some_and(|run| !run.succeeded));
    (!names.is_empty()).then(|| severity.finding("exports_llvm", cause, bind_deeply(&names)))
}

fn bind_deeply(drivers: &[&str]) -> Remedy {
    let list: Vec<_> = drivers.iter().map(|name| pattern_for(name)).collect();
    Remedy::new(
        "have the driver prefer its own",
        os::set_variable("CLMUX_DEEPBIND", list.join(",")),
    )
}

/// What the program would get if it were not run by us.
fn own_loader(
    loader: &OwnLoader,
    run: &ProgramRun,
    report: &Report,
    context: &DoctorContext<'_>,
) -> Option<Finding> {
    let OwnLoader { name, asked_by, path } = loader;
    let words: Vec<_> = run.command.iter().map(os::quote).collect();
    let remedy =
        Remedy::new("run it on clmux", format!("{} run -- {}", os::own_name(), words.join(" ")));
    let Some(path) = path else {
        // Many programs try both names, and not every compiler keeps its strings apart.
        let has_both =
            |file: Vec<u8>| memchr::memmem::find(&file, LOADER_NAME.as_bytes()).is_some();
        let falls_back = name != LOADER_NAME
            && report.loader_in_use().is_some()
            && fs::read(asked_by).is_ok_and(has_both);
        let cause = format!("{asked_by} asks for {name}, and there is no library of that name");
        return (!falls_back).then(|| Severity::Fault.finding("loader_not_found", cause, remedy));
    };
    let is_usual = report
        .loader_in_use()
        .is_some_and(|it| is_same_file(it.identity.file.as_ref(), path.as_ref()));
    let identity = context.trials.identify(path.as_ref());
    if is_usual || identity.as_ref().is_some_and(|identity| identity.is_clmux()) {
        return None;
    }
    let platforms = context.trials.count_platforms(path.as_ref()).unwrap_or(0);
    let title = identity.map_or("which does not load".into(), |identity| identity.title());
    let cause = format!(
        "by itself the program gets its own loader, {path} ({title}), which finds {}",
        crate::text::count(platforms, "platform")
    );
    Some(Severity::fault_if(platforms == 0 && run.got_a_platform()).finding(
        "own_loader",
        cause,
        remedy,
    ))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
