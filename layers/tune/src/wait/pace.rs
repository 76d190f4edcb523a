//! When to sleep and for how long. Times are nanoseconds, counted from the start of a wait.
//!
//! Programs repeat themselves, so a thread remembers how long its last waits took, and is awake at
//! those times. In between, a nap is only a share of the wait, which bounds the harm of a wrong
//! guess.

const MICROSECOND: u64 = 1_000;

/// A wait of at most this length is not worth a nap.
pub(super) const SHORT: u64 = 100 * MICROSECOND;
const LONGEST_NAP: u64 = 10_000 * MICROSECOND;
/// A nap is the time waited divided by this.
const UNSTEADY_DIVISOR: u64 = 32;
/// With this much trust, a nap is half of that time or of the time to the next expected end.
/// Naps are to be few: each costs 7 to 60 µs of processor time.
const STEADY: u32 = 4;
/// Long naps overrun by more, so one stops short of an expected end by its length divided by this.
const APPROACH_DIVISOR: u64 = 8;
/// How long before an expected end the thread wants to be awake, and how long after it stays so.
const LEAD: u64 = 5 * MICROSECOND;
const MARGIN: u64 = 25 * MICROSECOND;
/// How much of one wait may go into that.
const MOST_SPINNING: u64 = 120 * MICROSECOND;
/// How many lengths of wait are remembered, and for how many waits that have another.
const LENGTHS: usize = 8;
const MEMORY: u32 = 32;

/// Watching a wait costs a microsecond or two, so after a long one only so many short ones are
/// watched: one for each this much of its length.
const WATCH_PRICE: u64 = 50 * MICROSECOND;
const MOST_WATCHED: u64 = 2048;

pub(super) trait Clock {
    fn now(&self) -> u64;
    /// It may take longer.
    fn sleep(&self, length: u64);
}

/// Whether a thread's next wait may be a long one. If not, it is left to the driver.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    waits_to_watch: u64,
    pub(super) was_long: bool,
}

impl Outlook {
    pub(super) const NEW: Self = Self { waits_to_watch: 64, was_long: true };

    pub(super) fn may_be_long(self) -> bool {
        self.waits_to_watch > 0
    }

    pub(super) fn after(self, length: u64) -> Self {
        let was_long = length > SHORT;
        let earned = if was_long { (length / WATCH_PRICE).clamp(4, MOST_WATCHED) } else { 0 };
        Self { waits_to_watch: self.waits_to_watch.saturating_sub(1).max(earned), was_long }
    }
}

/// What a thread has learnt from its waits.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The lengths of recent waits, the latest first, and no two alike.
    lengths: [Option<Known>; LENGTHS],
    /// It grows with each wait that has one of those lengths, and two that have not end it.
    trust: u32,
    /// By how much the system overruns the shortest naps.
    lateness: u64,
}

#[derive(Clone, Copy)]
struct Known {
    length: u64,
    /// One that came only once may be chance, and is worth a look but no spinning.
    has_recurred: bool,
    age: u32,
}

impl Pace {
    /// Linux lets a timer slip by 50 µs, and Windows counts in half milliseconds.
    pub(super) const NEW: Self = Self {
        lengths: [None; LENGTHS],
        trust: 0,
        lateness: if cfg!(windows) { 500 } else { 60 } * MICROSECOND,
    };

    /// Returns once `is_over` says so, which is told how long the wait has lasted.
    pub(super) fn wait(&mut self, clock: &impl Clock, mut is_over: impl FnMut(u64) -> bool) {
        let start = clock.now();
        let (mut previous, mut waited, mut spun) = (0, 0, 0);
        while !is_over(waited) {
            let nap = self.nap(waited, spun);
            nap.inspect(|&nap| clock.sleep(nap));
            (previous, waited) = (waited, clock.now().saturating_sub(start));
            let step = waited.saturating_sub(previous);
            match nap {
                Some(nap) if nap <= 2 * SHORT => self.learn_lateness(step.saturating_sub(nap)),
                Some(_) => {}
                None => spun += step,
            }
        }
        self.learn_length(previous, waited);
    }

    /// What to ask the system for, or `None` to look again at once.
    fn nap(&self, waited: u64, spun: u64) -> Option<u64> {
        let known = || self.lengths.into_iter().flatten();
        let recurring = || known().filter(|it| it.has_recurred);
        let until = |known: Known| known.length.checked_sub(waited);
        let until_next = known().filter_map(until).min();
        let since_last = recurring().filter_map(|it| waited.checked_sub(it.length)).min();
        let is_due = recurring().filter_map(until).any(|until| until <= self.lateness + LEAD)
            || since_last.is_some_and(|since| since <= MARGIN);
        let is_steady = self.trust >= STEADY;
        let shortest = known().map(|it| it.length).min();
        let may_be_short = !is_steady && shortest.is_none_or(|length| length < SHORT);
        if is_due && spun < MOST_SPINNING || may_be_short && waited < SHORT {
            return None;
        }
        let usual = match is_steady {
            true => (waited.max(until_next.unwrap_or(0)) / 2).max(SHORT),
            false => waited / UNSTEADY_DIVISOR,
        };
        let approach =
            until_next.map(|until| (until - until / APPROACH_DIVISOR).saturating_sub(LEAD));
        // Just past an expected end, the real one is most likely near.
        let retreat = since_last.map(|since| (since / 2).max(waited / 256));
        let nap = approach.into_iter().chain(retreat).fold(usual.min(LONGEST_NAP), u64::min);
        Some(nap.saturating_sub(self.lateness).max(MICROSECOND))
    }

    /// It rises slowly: a nap in which the thread lost its processor says little about the next.
    fn learn_lateness(&mut self, overrun: u64) {
        self.lateness = match overrun < self.lateness {
            true => (self.lateness * 3 + overrun) / 4,
            false => (self.lateness * 15 + overrun.min(2 * self.lateness + MARGIN)) / 16,
        };
    }

    /// The wait ended between these two looks.
    fn learn_length(&mut self, previous: u64, last: u64) {
        let tolerance = last / 32 + MARGIN;
        let near = previous.saturating_sub(tolerance)..=last + tolerance;
        let is_alike = |known: Known| near.contains(&known.length);
        let place = self.lengths.iter().position(|known| known.is_some_and(is_alike));
        let length = match place.and_then(|place| self.lengths[place]) {
            // A nap ran past the expected end, which is no reason to expect another.
            Some(Known { length, .. }) if (previous..last).contains(&length) => {
                length.saturating_sub(LEAD).max(previous)
            }
            _ => previous.midpoint(last),
        };
        self.trust = match place {
            Some(_) => (self.trust + 1).min(2 * STEADY),
            None => self.trust.saturating_sub(STEADY),
        };
        self.lengths[..=place.unwrap_or(LENGTHS - 1)].rotate_right(1);
        self.lengths[0] = Some(Known { length, has_recurred: place.is_some(), age: 0 });
        for other in &mut self.lengths[1..] {
            let older = other.map(|known| Known { age: known.age + 1, ..known });
            *other = older.filter(|&known| known.age < MEMORY && !is_alike(known));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;

    /// A machine on which a look takes 0.2 µs, and a nap costs and overruns as measured on Linux.
    #[derive(Default)]
    struct Machine {
        time: Cell<u64>,
        busy: Cell<u64>,
    }

    impl Clock for Machine {
        fn now(&self) -> u64 {
            self.time.update(|time| time + 200);
            self.busy.update(|busy| busy + 200);
            self.time.get()
        }

        fn sleep(&self, length: u64) {
            self.time.update(|time| time + length + 57 * MICROSECOND + length / 40);
            self.busy.update(|busy| busy + 7 * MICROSECOND + length / 90);
        }
    }

    /// The shares by which these waits are late, and for which the processor is busy.
    fn shares(pace: &mut Pace, microseconds: &[u64]) -> [f64; 2] {
        let machine = Machine::default();
        for length in microseconds {
            pace.wait(&machine, |waited| waited >= length * MICROSECOND);
        }
        let ideal = microseconds.iter().sum::<u64>() * MICROSECOND;
        [machine.time.get() - ideal, machine.busy.get()].map(|it| it as f64 / ideal as f64)
    }

    #[test]
    fn waits_that_repeat_end_on_time_and_cost_little() {
        let cases: [(&[u64], f64, f64); 4] = [
            (&[22_000], 0.002, 0.03),
            (&[900], 0.01, 0.15),
            (&[9_000, 9_000, 9_000, 9_000, 9_000, 9_000, 9_000, 9_000, 20], 0.005, 0.04),
            (&[20, 9_000, 400, 30_000], 0.005, 0.04),
        ];
        for (lengths, most_late, most_busy) in cases {
            let [late, busy] = shares(&mut { Pace::NEW }, &lengths.repeat(100));
            assert!(late < most_late && busy < most_busy, "{lengths:?}: {late}, {busy}");
        }
    }

    #[test]
    fn a_wait_that_ended_early_by_chance_does_not_make_the_later_ones_spin() {
        let lengths = [[700].as_slice(), &[900; 49]].concat();
        let [late, busy] = shares(&mut { Pace::NEW }, &lengths.repeat(8));
        assert!(late < 0.01 && busy < 0.11, "{late}, {busy}");
    }

    #[test]
    fn a_change_of_length_is_learnt_within_a_few_waits() {
        for (before, after) in
            [(22_000, 900), (22_000, 18_000), (900, 700), (900, 22_000), (900, 20)]
        {
            let mut pace = Pace::NEW;
            shares(&mut pace, &[[before; 20], [after; 20]].as_flattened()[..28]);
            let late = shares(&mut pace, &[after; 10])[0];
            assert!(late < 0.015, "from {before} to {after}: {late}");
        }
    }

    #[test]
    fn short_waits_are_left_to_the_driver_until_a_long_one_comes() {
        let shorts = |outlook, count| (0..count).fold(outlook, |it: Outlook, _| it.after(15_000));
        let calm = shorts(Outlook::NEW, 64);
        assert!(!calm.may_be_long());
        assert!(shorts(calm.after(22_000_000), 400).may_be_long());
        assert!(!shorts(calm.after(u64::MAX), MOST_WATCHED).may_be_long());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

        #[test]
        fn no_history_makes_a_wait_oversleep_by_much(
            history in prop::collection::vec(1..50_000_u64, 0..4), length in 1..200_000_u64,
        ) {
            let mut pace = Pace::NEW;
            shares(&mut pace, &history.repeat(12));
            let late = shares(&mut pace, &[length])[0] * length as f64;
            let longest = history.into_iter().max().unwrap_or(0);
            let bound = (length / 2).max(longest / 2).clamp(100, 10_000);
            prop_assert!(late <= bound as f64 * 1.05 + 20.0, "{late}");
        }

        #[test]
        fn waits_of_any_lengths_are_little_late(lengths in prop::collection::vec(1_000..40_000_u64, 60)) {
            let [late, busy] = shares(&mut { Pace::NEW }, &lengths);
            prop_assert!(late < 0.025 && busy < 0.08, "{late}, {busy}");
        }
    }
}
