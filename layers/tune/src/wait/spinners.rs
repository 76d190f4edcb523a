//! Which platforms spin while they wait. The others are left to wait in their own way.

use std::collections::BTreeMap;

use clmux_kit::cl::*;
use clmux_kit::{Device, Driver, Outcome, Platform, loader, now, thread_time};
use clmux_state::Quirks;
use parking_lot::Mutex;

/// Many drivers spin for a moment before they sleep, so shorter waits show nothing.
const SHORTEST_SAMPLE: u64 = 500_000;
/// The length of the waits behind one verdict, which spans several ticks of Windows's clock.
const ENOUGH: u64 = 100_000_000;

#[derive(Default)]
pub(super) struct Spinners(Mutex<BTreeMap<Platform, Habit>>);

#[derive(Clone, Copy, Default)]
struct Habit {
    spins: bool,
    waited: u64,
    busy: u64,
}

impl Spinners {
    /// The platform of these devices, unless one is a CPU: there a busy thread is doing the work.
    pub(super) fn suspect(driver: Driver, devices: &[Device]) -> Option<Platform> {
        let is_no_cpu = |&device| {
            driver.info::<u64>(device, CL_DEVICE_TYPE).is_ok_and(|it| it & CL_DEVICE_TYPE_CPU == 0)
        };
        let first = devices.first().filter(|_| devices.iter().all(is_no_cpu))?;
        driver.info(*first, CL_DEVICE_PLATFORM).ok()
    }

    /// Some are known to, so that even a program's only wait is spared.
    pub(super) fn includes(&self, driver: Driver, platform: Platform) -> bool {
        let known = self.0.lock().get(&platform).map(|habit| habit.spins);
        known.unwrap_or_else(|| {
            let spins = Quirks::of_platform(driver, platform).spins;
            self.0.lock().insert(platform, Habit { spins, ..Habit::default() });
            if spins {
                announce(driver, platform);
            }
            spins
        })
    }

    /// Sees how busy the thread is in one of the driver's own waits.
    pub(super) fn measure(
        &self,
        driver: Driver,
        platform: Platform,
        wait: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let (start, busy_before) = (now(), thread_time());
        let outcome = wait();
        let waited = now().saturating_sub(start);
        if waited >= SHORTEST_SAMPLE
            && self.add(platform, waited, thread_time().saturating_sub(busy_before))
        {
            announce(driver, platform);
        }
        outcome
    }

    /// Whether this sample is the one that shows the platform to spin.
    fn add(&self, platform: Platform, waited: u64, busy: u64) -> bool {
        let mut habits = self.0.lock();
        let habit = habits.entry(platform).or_default();
        (habit.waited, habit.busy) = (habit.waited + waited, habit.busy + busy);
        if habit.spins || habit.waited < ENOUGH {
            return false;
        }
        // On a crowded machine a spinning thread gets only a share of a core.
        *habit = Habit { spins: habit.busy > habit.waited / 3, ..Habit::default() };
        habit.spins
    }
}

fn announce(driver: Driver, platform: Platform) {
    let name = driver.info_text(platform, CL_PLATFORM_NAME).unwrap_or_default();
    loader::inform(&format!("platform \"{name}\" spins while it waits, so CLMUX_WAIT takes over"));
}
