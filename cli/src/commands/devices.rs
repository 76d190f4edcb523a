//! `clmux devices`

#![forbid(unsafe_code)]

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clmux_discovery::Settings;
use clmux_discovery::pipeline::warnings;
use clmux_os::escaped;
use serde::Serialize;

use crate::child::{DeviceFacts, DeviceType, Placed, Trials};
use crate::drivers::installed::Program;
use crate::prefix::Prefix;
use crate::text;

/// List the devices, and the words that choose each
///
/// The words are for CLMUX_DEVICES, `run --devices` and `devices` in clmux.toml. An index follows
/// the order of the drivers, and so may change; a PCI address or a UUID stays with the hardware.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON, for programs
    #[arg(long)]
    json: bool,
}

/// How many drivers may each use up the time limit, while they are probed.
const PROBES: usize = 4;

#[derive(Serialize)]
struct Listing<'a> {
    version: u32,
    devices: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    facts: &'a DeviceFacts,
    driver: &'a str,
    platform: &'a str,
    /// Whether programs see it under the present settings.
    visible: bool,
    chosen_by: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (prefix, program) = (Prefix::locate()?, Program::default());
    let settings = program.settings();
    settings.complaints.iter().for_each(text::remark);
    warnings::about_rank(&settings).iter().for_each(text::remark);
    let platforms = discover(&Trials::new(&prefix, &settings), &settings, &program)?;
    let devices = entries(&platforms);
    if args.json {
        text::print_json(&Listing { version: 1, devices })?;
    } else if devices.is_empty() {
        text::remark("there is no device; `clmux doctor` says why");
    } else {
        text::print(&devices.iter().map(Entry::paragraph).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn discover(trials: &Trials<'_>, settings: &Settings, program: &Program) -> Result<Vec<Placed>> {
    let drivers = settings.given("CLMUX_DRIVERS").map(|given| given.text.to_string_lossy());
    let drivers = &drivers.unwrap_or_default();
    let discovered = trials.discover(drivers, program).or_else(|failure| {
        text::remark(format_args!(
            "a program that loads all drivers {failure}; `clmux doctor` says more"
        ));
        trials.with("CLMUX_PROBE", "1").slower(PROBES).discover(drivers, program)
    });
    let discovered = discovered.map_err(|_| anyhow!("the devices cannot be listed"))?;
    discovered.warnings.iter().for_each(text::remark);
    Ok(discovered.platforms)
}

fn entries(platforms: &[Placed]) -> Vec<Entry<'_>> {
    let all =
        || platforms.iter().flat_map(|placed| placed.devices.iter().map(move |it| (placed, it)));
    let entries = all().enumerate().map(|(place, (placed, (facts, visible)))| {
        let count = |limit, alike: &dyn Fn(&DeviceFacts) -> bool| {
            all().take(limit).filter(|(_, (other, _))| alike(other)).count()
        };
        let by_type = match facts.device_type {
            DeviceType::Other => format!("all:{place}"),
            own => format!("{}:{}", own.word(), count(place, &|it| it.device_type == own)),
        };
        let name = pattern_for_name(&facts.name);
        let same_name = |it: &DeviceFacts| it.name.eq_ignore_ascii_case(&facts.name);
        let by_name = match count(usize::MAX, &same_name) {
            1 => name,
            _ => format!("{name}:{}", count(place, &same_name)),
        };
        let (pci, uuid) =
            (facts.pci.map(|it| format!("pci:{it}")), facts.uuid.map(|it| format!("uuid:{it}")));
        let by_name = Some(by_name).filter(|_| !facts.name.is_empty());
        let chosen_by = [Some(by_type), pci, uuid, by_name].into_iter().flatten().collect();
        Entry {
            facts,
            driver: &placed.driver,
            platform: &placed.name,
            visible: *visible,
            chosen_by,
        }
    });
    entries.collect()
}

/// A pattern has no escapes, but `?` matches the character that it stands in for.
fn pattern_for_name(name: &str) -> String {
    let is_plain =
        !name.contains(['*', '!', ':']) && name.matches('(').count() == name.matches(')').count();
    let outside_parentheses = name.split(['(', ')']).step_by(2);
    if is_plain && !outside_parentheses.collect::<String>().contains(',') {
        name.into()
    } else {
        name.replace([',', '*', '!', ':', '(', ')'], "?")
    }
}

impl Entry<'_> {
    fn paragraph(&self) -> String {
        let Self { facts, driver, platform, visible, chosen_by } = self;
        let words: Vec<_> = chosen_by.iter().map(crate::os::quote).collect();
        let memory =
            facts.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
        let rows = [
            ("driver", Some(format!("{driver} ({platform})"))),
            ("type", Some(facts.device_type.word().into())),
            ("memory", memory),
            ("PCI", facts.pci.map(|address| address.to_string())),
            ("UUID", facts.uuid.map(|uuid| uuid.to_string())),
            ("choose by", Some(words.join("  "))),
        ];
        let rows = rows
            .into_iter()
            .filter_map(|(label, text)| Some(format!("  {label:10} {}\n", escaped(text?))));
        let hidden = if *visible { "" } else { " (left out by CLMUX_DEVICES)" };
        format!("{}{hidden}\n{}", escaped(&facts.name), rows.collect::<String>())
    }
}
