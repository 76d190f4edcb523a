//! Trying the drivers: each alone, all together, a kernel on each device, and all kernels together.

use clmux_discovery::search::{Candidate, Source};
use clmux_discovery::{Code, Rejection};
use clmux_os::ChildFailure;

use super::context::{DoctorContext, Progress};
use super::report::{Clash, Driver, Shown, Subject};
use crate::child::{Accepted, CandidateKey, DeviceType, Discovered, Kernel, Loaded, Placed};
use crate::drivers::installed;

pub(super) struct Examined {
    pub(super) drivers: Vec<Driver>,
    pub(super) clashes: Vec<Clash>,
    pub(super) order: Vec<Shown>,
    /// About patterns that match no device.
    pub(super) warnings: Vec<String>,
    /// A value for `CLMUX_DRIVERS` under which a program survives.
    pub(super) survivors: String,
}

pub(super) fn examine(context: &DoctorContext<'_>, candidates: Vec<Candidate>) -> Examined {
    let mut drivers: Vec<_> =
        candidates.into_iter().map(|candidate| try_alone(context, candidate)).collect();
    let mut set = DriverSet::of(context, &drivers);

    let discovered = set.without_clashes(|list| context.trials.discover(list, context.program));
    for driver in &mut drivers {
        if let Some(discovered) = &discovered {
            apply_discovery(driver, discovered);
        }
        run_kernels(context, driver);
    }
    let Discovered { platforms, warnings, .. } = discovered.unwrap_or_default();
    if drivers.iter().filter(|driver| driver.load_ms.is_some()).count() > 1 {
        let devices = sound_devices(&drivers);
        set.without_clashes(|list| context.trials.kernels(list, &devices));
    }

    // Most machines have no backing library, which needs no mention.
    drivers.retain(|Driver { subject, .. }| {
        let expected = subject.refusal.as_ref().is_some_and(|refusal| !refusal.is_fault());
        !(subject.candidate.source == Source::SystemPath && expected)
    });
    let chosen = context.settings.devices.is_active();
    let order = (platforms.into_iter().filter(|placed| set.members.contains(&placed.driver)))
        .map(shown)
        .filter(|shown| !(chosen && shown.devices.is_empty()))
        .collect();
    let survivors = set.list(&set.members);
    Examined { drivers, clashes: set.clashes, order, warnings, survivors }
}

fn try_alone(context: &DoctorContext<'_>, candidate: Candidate) -> Driver {
    let _progress = Progress::with(&candidate.name);
    let Loaded { outcome, load_ms } = match installed::wanted(context.settings, &candidate) {
        Ok(library) => context.trials.load(library, &candidate.source),
        Err(rejection) => Loaded { outcome: Err(rejection), load_ms: None },
    };
    let subject = Subject::new(candidate, outcome.as_ref().err().cloned());
    let is_driver = subject.refusal.is_none() || subject.is_refused_as(&[Code::NoPlatforms]);
    let Accepted { platforms, refusals } = outcome.unwrap_or_default();
    Driver {
        subject,
        load_ms: load_ms.filter(|_| is_driver),
        platforms,
        refused_platforms: refusals,
    }
}

/// Takes over what shows only when all are loaded together: duplicates, a search that ends early, hidden devices.
fn apply_discovery(driver: &mut Driver, discovered: &Discovered) {
    let Driver { subject, platforms, .. } = driver;
    let own = CandidateKey::of(&subject.candidate);
    let refusal = match discovered.verdicts.iter().find(|(candidate, _)| *candidate == own) {
        Some((_, refusal)) => refusal.clone().filter(|refusal| refusal.code() != Code::LeftOut),
        None => Some(Rejection::NotReached),
    };
    if subject.refusal.is_none() && refusal.is_some() {
        subject.refusal = refusal;
        platforms.clear();
    }
    let mut others: Vec<_> =
        discovered.platforms.iter().filter(|placed| placed.driver == subject.name).collect();
    for platform in platforms {
        let Some(at) = others.iter().position(|placed| placed.name == platform.name) else {
            continue;
        };
        for (device, (_, seen)) in platform.devices.iter_mut().zip(&others.remove(at).devices) {
            if !seen {
                device.kernel = Kernel::LeftOut;
            }
        }
    }
}

fn run_kernels(context: &DoctorContext<'_>, driver: &mut Driver) {
    let Ok(library) = &driver.subject.candidate.library else { return };
    let devices = driver.platforms.iter_mut().flat_map(|platform| &mut platform.devices);
    for (index, device) in devices.enumerate() {
        // A custom device has no compiler.
        if device.kernel == Kernel::NotTried && device.facts.device_type != DeviceType::Custom {
            let _progress = Progress::with(&device.facts.name);
            let result = context.trials.kernel(library, index);
            device.kernel = result.map_or_else(Kernel::Failed, |()| Kernel::Ran);
        }
    }
}

/// The names under which the kernel has run, and never failed.
fn sound_devices(drivers: &[Driver]) -> Vec<String> {
    let all = || drivers.iter().flat_map(Driver::devices);
    let failed = |name| {
        all().any(|other| other.facts.name == name && matches!(other.kernel, Kernel::Failed(_)))
    };
    let sound = all().filter(|device| device.kernel == Kernel::Ran && !failed(&*device.facts.name));
    sound.map(|device| device.facts.name.clone()).collect()
}

fn shown(Placed { driver, name, devices }: Placed) -> Shown {
    let devices =
        devices.into_iter().filter_map(|(facts, seen)| seen.then_some(facts.name)).collect();
    Shown { driver, platform: name, devices }
}

/// A pattern has no escapes, but `?` matches the character that it stands in for.
pub(super) fn pattern_for(name: &str) -> String {
    name.replace([',', '*'], "?")
}

/// The drivers that are to share a process, by name.
struct DriverSet {
    /// The user's own list, which gives the order.
    choice: String,
    everyone: Vec<String>,
    members: Vec<String>,
    clashes: Vec<Clash>,
}

impl DriverSet {
    fn of(context: &DoctorContext<'_>, drivers: &[Driver]) -> Self {
        let given = context.settings.given("CLMUX_DRIVERS");
        let subjects = || drivers.iter().map(|driver| &driver.subject);
        let mut everyone = Vec::new();
        for Subject { name, .. } in subjects() {
            if !everyone.contains(name) {
                everyone.push(name.clone());
            }
        }
        let barred =
            |subject: &Subject| subject.is_fatal() || subject.is_refused_as(&[Code::Disabled]);
        let mut members = everyone.clone();
        members.retain(|name| !subjects().any(|subject| subject.name == *name && barred(subject)));
        let choice = given.map(|given| given.text.display().to_string()).unwrap_or_default();
        Self { choice, everyone, members, clashes: Vec::new() }
    }

    /// The user's list, narrowed to `members`.
    fn list(&self, members: &[String]) -> String {
        let others = self.everyone.iter().filter(|name| !members.contains(name));
        let excluded = others.map(|name| format!(",!{}", pattern_for(name)));
        self.choice.clone() + &excluded.collect::<String>()
    }

    /// Repeats `attempt` until it succeeds, each time without one driver of a clash.
    fn without_clashes<T>(
        &mut self,
        attempt: impl Fn(&str) -> Result<T, ChildFailure>,
    ) -> Option<T> {
        let _progress = Progress::with("the drivers together");
        loop {
            let mut failure = match attempt(&self.list(&self.members)) {
                Ok(answer) => return Some(answer),
                Err(failure) => failure,
            };
            // A driver is no part of the clash if the failure stays without it.
            let mut culprits = self.members.clone();
            for suspect in &self.members {
                let rest: Vec<_> =
                    culprits.iter().filter(|name| *name != suspect).cloned().collect();
                if let Err(again) = attempt(&self.list(&rest)) {
                    (culprits, failure) = (rest, again);
                }
            }
            let last = culprits.last().cloned();
            self.clashes.push(Clash { drivers: culprits, reason: failure.to_string() });
            let last = last?;
            self.members.retain(|name| *name != last);
        }
    }
}
