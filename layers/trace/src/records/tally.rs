//! Counting like commands, and choosing which launches to time.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::*;
use clmux_kit::{Block, Device, Driver, Journal, Site};
use clmux_state::hash_of;

use super::layout::{Category, CommandRow};
use super::rows::Rows;

/// The median is that of so many runs.
pub(crate) const KEPT_TIMES: usize = 63;
/// The tag of the blocks that hold those.
const TIMES: u32 = 8;
/// To time a launch of fewer nanoseconds would slow it noticeably.
const SHORT: u64 = 50_000;
/// After so many short ones in a row, only a sample is timed.
const STREAK: u64 = 100;
const ONE_IN: u64 = 32;
/// The golden ratio's fraction.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
/// A GPU runs at least so many work-items at once on a compute unit.
const GPU_LANES: u64 = 32;

/// What the commands of a row have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub(crate) category: Category,
    /// Its number in the journal.
    pub(crate) name: u64,
    pub(crate) site: Option<Site>,
    pub(crate) source: u64,
    pub(crate) device: Device,
    pub(crate) global_size: [u64; 3],
    pub(crate) local_size: [u64; 3],
}

impl Group {
    pub(crate) fn named(category: Category, name: u64) -> Self {
        let (site, source, global_size, local_size) = Default::default();
        Self { category, name, site, source, device: Device::NULL, global_size, local_size }
    }

    /// The most compute units that a launch can occupy.
    fn width(&self, is_gpu: bool) -> u64 {
        let product =
            |sizes: [u64; 3]| sizes.iter().fold(1, |all, &it| it.max(1).saturating_mul(all));
        let least_group = match self.local_size {
            [0, 0, 0] if is_gpu => GPU_LANES,
            sizes => product(sizes),
        };
        product(self.global_size).div_ceil(least_group)
    }
}

pub(crate) struct Tallies {
    journal: &'static Journal,
    exact: Rows<Group, Tally>,
    /// These two take what the one before has no room for.
    by_name: Rows<Group, Tally>,
    by_category: [OnceLock<Tally>; 3],
    last_number: AtomicU64,
}

impl Tallies {
    pub(crate) fn new(journal: &'static Journal) -> Self {
        let (exact, by_name, by_category, last_number) = Default::default();
        Self { journal, exact, by_name, by_category, last_number }
    }

    #[inline]
    pub(crate) fn of(&'static self, group: &Group, driver: Driver) -> &'static Tally {
        self.exact.get(group).unwrap_or_else(|| self.add(group, driver))
    }

    #[cold]
    fn add(&'static self, group: &Group, driver: Driver) -> &'static Tally {
        if let Some(tally) = self.exact.get_or_add(*group, || self.new_tally(group)) {
            if !group.device.is_null() {
                self.describe_device(tally.row, group, driver);
            }
            return tally;
        }
        let named = Group::named(group.category, group.name);
        self.by_name.get_or_add(named, || self.new_tally(&named)).unwrap_or_else(|| {
            let rest = Group::named(group.category, self.journal.store_shared(b"(others)"));
            self.by_category[group.category as usize].get_or_init(|| self.new_tally(&rest))
        })
    }

    fn new_tally(&self, group: &Group) -> Tally {
        let (row, times) =
            (CommandRow::new(self.journal), self.journal.allocate(TIMES, KEPT_TIMES));
        row.number.set(self.last_number.fetch_add(1, Relaxed) + 1);
        row.category.set(group.category as u64);
        row.name.set(group.name);
        row.site.set(group.site.map_or(0, |site| self.journal.store_site(site)));
        row.source.set(group.source);
        row.times.set(times.id);
        row.first_at.set(clmux_kit::now());
        let words =
            [row.global_x, row.global_y, row.global_z, row.local_x, row.local_y, row.local_z];
        for (word, size) in words.into_iter().zip([group.global_size, group.local_size].concat()) {
            word.set(size);
        }
        let name = self.journal.text(group.name).unwrap_or_default();
        Tally { row, category: group.category, name, times, streak: 0.into(), turns: 0.into() }
    }

    fn describe_device(&self, row: CommandRow, group: &Group, driver: Driver) {
        let device = group.device;
        let name = driver.info_text(device, CL_DEVICE_NAME).unwrap_or_default();
        let units = driver.info::<u32>(device, CL_DEVICE_MAX_COMPUTE_UNITS).unwrap_or(0).into();
        let kind = driver.info::<u64>(device, CL_DEVICE_TYPE).unwrap_or(0);
        row.device.set(self.journal.store_shared(name.as_bytes()));
        row.busy_units.set(group.width(kind & CL_DEVICE_TYPE_GPU != 0).min(units));
        row.units.set(units);
    }
}

pub(crate) struct Tally {
    pub(crate) row: CommandRow,
    pub(crate) category: Category,
    pub(crate) name: String,
    times: Block,
    /// How many of the latest runs were all short.
    streak: AtomicU64,
    turns: AtomicU64,
}

/// What to do with a launch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Choice {
    Time,
    /// It is timed, and stands for those that are not.
    Sample,
    Skip,
}

impl Tally {
    #[inline]
    pub(crate) fn choose(&self) -> Choice {
        if self.streak.load(Relaxed) < STREAK {
            return Choice::Time;
        }
        // Steps of the golden ratio fall in with no period of the program's.
        let turn = self.turns.fetch_add(GOLDEN, Relaxed);
        if turn < u64::MAX / ONE_IN { Choice::Sample } else { Choice::Skip }
    }

    pub(crate) fn add_run(&self, time: u64, bytes: u64, is_sample: bool) {
        let row = &self.row;
        // Each run is as likely as any other to be among those that are kept, so a sample has the
        // chances of all that it stands for.
        let earlier = row.timed.get() + row.sampled.get() * (ONE_IN - 1);
        let mut random = hash_of(earlier);
        for turn in earlier..earlier + if is_sample { ONE_IN } else { 1 } {
            let place = if turn < KEPT_TIMES as u64 { turn } else { random % (turn + 1) };
            if let Some(kept) = self.times.get(place as usize) {
                kept.store(time, Relaxed);
            }
            random = random.wrapping_mul(GOLDEN).rotate_left(32);
        }
        row.timed.add(1_u64);
        row.time.add(time);
        row.bytes.add(bytes);
        row.longest.raise_to(time);
        if time >= SHORT {
            row.last_at.raise_to(clmux_kit::now());
        }
        if is_sample {
            row.sampled.add(1_u64);
            row.sampled_time.add(time);
        }
        let streak = if time < SHORT { self.streak.load(Relaxed) + 1 } else { 0 };
        self.streak.store(streak, Relaxed);
    }

    pub(crate) fn add_failure(&self) {
        self.row.errors.add(1_u64);
        self.streak.store(0, Relaxed);
    }
}
