//! The report, for people.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use clmux_discovery::Rejection;
use clmux_os::escaped;

use super::program::{OwnLoader, ProgramRun, Verdict};
use super::report::{
    Driver, Finding, Layer, Loader, LoaderRole, Place, Report, Setting, Severity, Subject,
};
use crate::child::{Device, Kernel};
use crate::text::count;

const HEADING: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default();
const QUIET: Style = Style::new().dimmed();
const COMMAND: Style = AnsiColor::Cyan.on_default();

/// The width of the headings' column.
const MARGIN: usize = 10;
/// Prose is wrapped at this width. Paths and commands never are.
const WIDTH: usize = 100;

pub(super) fn of(report: &Report) -> String {
    let names = report.drivers.iter().map(|driver| driver.subject.name.chars().count());
    let width = names.max().unwrap_or(0);
    let sections = [
        section("Loader", report.loaders.iter().map(loader)),
        section("Settings", report.settings.iter().map(setting)),
        section("Searched", report.places.iter().map(place)),
        section("Drivers", report.drivers.iter().flat_map(|each| driver(each, width))),
        section("Layers", report.layers.iter().map(layer)),
        section("Order", order(report)),
        section("Compiler", wrapped(&report.offline_compiler.description)),
        section("Clang", wrapped(&report.clang.description)),
    ];
    let program = report.program.iter().map(|run| section("Program", program(run)));
    let sections: String = sections.into_iter().chain(program).collect();
    let findings: String = report.findings.iter().map(finding).collect();
    let gap = if findings.is_empty() { "" } else { "\n" };
    format!("{sections}{gap}{findings}\n{}\n", summary(report))
}

fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", escaped(text))
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    headed(HEADING, heading, lines)
}

fn headed(style: Style, heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().collect();
    let body =
        if lines.is_empty() { "none".into() } else { lines.join(&format!("\n{:MARGIN$}", "")) };
    format!("{style}{heading:MARGIN$}{style:#}{body}\n")
}

fn wrapped(prose: &str) -> Vec<String> {
    let options = textwrap::Options::new(WIDTH - MARGIN)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&escaped(prose), options).into_iter().map(Into::into).collect()
}

fn loader(Loader { role, identity, platforms, .. }: &Loader) -> String {
    let role = match role {
        LoaderRole::InUse => "programs get",
        LoaderRole::ByOtherName => "by this name they get",
        LoaderRole::Shadowed => "it shadows",
        LoaderRole::UnderRun => "`clmux run` gives",
    };
    let platforms = platforms.map(|number| format!(" ({})", count(number, "platform")));
    escaped(format_args!(
        "{role} {}{}: {}",
        identity.title(),
        platforms.unwrap_or_default(),
        identity.path
    ))
}

fn setting(Setting { name, value, origin }: &Setting) -> String {
    escaped(format_args!("{name}={value}")) + &styled(QUIET, format_args!(", from {origin}"))
}

fn place(Place { folder, pattern, found, error }: &Place) -> String {
    let place = folder.join(pattern);
    match (found, error) {
        (_, Some(error)) => styled(BAD, format_args!("{}: {error}", place.display())),
        (None, _) => styled(QUIET, format_args!("{}: no such folder", place.display())),
        (Some(0), _) => styled(QUIET, format_args!("{}: none", place.display())),
        (Some(number), _) => escaped(format_args!("{}: {number} found", place.display())),
    }
}

fn driver(driver: &Driver, width: usize) -> Vec<String> {
    let Driver { subject, load_ms, platforms, .. } = driver;
    let time = load_ms.map(|ms| format!(", loads in {ms:.*} ms", usize::from(ms < 10.0)));
    let name = styled(HEADING, format_args!("{:width$}", subject.name));
    let origin = subject.library.as_ref().unwrap_or(&subject.source);
    let mut lines = Vec::from_iter(verdict(subject));
    for platform in platforms {
        let version: Vec<_> = platform.version.split_whitespace().take(2).collect();
        let empty = if platform.devices.is_empty() { ": no devices" } else { "" };
        lines.push(escaped(format_args!(
            "{} ({}, {}){empty}",
            platform.name,
            version.join(" "),
            platform.kind
        )));
        lines.extend(platform.devices.iter().map(device));
    }
    let head =
        format!("{name}  {}", styled(QUIET, format_args!("{origin}{}", time.unwrap_or_default())));
    [head].into_iter().chain(lines.iter().map(|line| format!("{:width$}  {line}", ""))).collect()
}

fn verdict(subject: &Subject) -> Option<String> {
    subject.refusal.as_ref().map(refused)
}

fn refused(refusal: &Rejection) -> String {
    if refusal.is_fault() {
        styled(BAD, "refused") + ": see below"
    } else {
        escaped(format_args!("passed over: {refusal}"))
    }
}

fn device(Device { facts, kernel }: &Device) -> String {
    let result = match kernel {
        Kernel::Ran => styled(GOOD, "ran the kernel"),
        Kernel::Failed(_) => styled(BAD, "failed"),
        Kernel::LeftOut => styled(NOTABLE, "left out by CLMUX_DEVICES"),
        Kernel::NotTried => styled(QUIET, "not tried"),
    };
    format!("  {} {}: {result}", facts.device_type.word(), escaped(&facts.name))
}

fn layer(Layer { subject, title }: &Layer) -> String {
    let origin = subject.library.as_ref().unwrap_or(&subject.source);
    let name = escaped(format_args!("{} ({origin})", title.as_ref().unwrap_or(&subject.name)));
    format!("{name}: {}", verdict(subject).unwrap_or_else(|| styled(GOOD, "hooked")))
}

fn order(report: &Report) -> Vec<String> {
    let places = report.order.iter().enumerate();
    let places: Vec<_> =
        places.map(|(index, shown)| format!("{index} {}", shown.platform)).collect();
    let fatal = report.drivers.iter().map(|driver| &driver.subject).filter(|each| each.is_fatal());
    let clashing = report.clashes.iter().filter_map(|clash| clash.drivers.last());
    let absent: Vec<_> = fatal.map(|each| &each.name).chain(clashing).map(String::as_str).collect();
    let list = if places.is_empty() { "no platform".into() } else { places.join(", ") };
    wrapped(&if absent.is_empty() {
        list
    } else {
        format!("{list} (without {})", absent.join(", "))
    })
}

fn program(run: &ProgramRun) -> Vec<String> {
    let mut lines =
        vec![escaped(format_args!("{} ended with {}", run.command.join(" "), run.ended))];
    for OwnLoader { name, path, .. } in &run.loaders {
        let path = path.as_deref().unwrap_or("nothing");
        lines.push(escaped(format_args!("without `clmux run`, its {name} is {path}")));
    }
    for process in &run.processes {
        lines.push(escaped(format_args!("in {}:", process.executable.display())));
        lines.extend(process.drivers.iter().map(|Verdict { name, platforms, refusal, .. }| {
            let outcome =
                refusal.as_ref().map_or_else(|| styled(GOOD, platforms.join(", ")), refused);
            format!("  {}  {outcome}", styled(HEADING, name))
        }));
    }
    lines
}

fn finding(Finding { severity, cause, advice, command, .. }: &Finding) -> String {
    let (style, heading) = match severity {
        Severity::Fault => (BAD, "Fault"),
        Severity::Note => (NOTABLE, "Note"),
    };
    let prose = wrapped(&format!(
        "{cause}. {}{}",
        capitalised(advice),
        if command.is_some() { ":" } else { "." }
    ));
    let command = command.iter().map(|command| format!("  {}", styled(COMMAND, command)));
    headed(style, heading, prose.into_iter().chain(command))
}

fn capitalised(sentence: &str) -> String {
    let mut characters = sentence.chars();
    characters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(characters)
        .collect()
}

fn summary(report: &Report) -> String {
    let faults =
        report.findings.iter().filter(|finding| finding.severity == Severity::Fault).count();
    let unoffered = report.gpus.iter().filter(|gpu| !gpu.offered).count();
    let (style, rest) = match (faults, unoffered) {
        (0, 0) => (GOOD, count(0, "fault")),
        (0, _) => (NOTABLE, format!("{} that no platform offers", count(unoffered, "GPU"))),
        _ => (NOTABLE, count(faults, "fault")),
    };
    let working = capitalised(&count(report.working_devices(), "device"));
    styled(if report.ok { style } else { BAD }, format_args!("{working} ran the kernel; {rest}."))
}
