//! The queues and user events, and which of their commands the host knows to have ended.
//!
//! What one thread knows counts for all, since the program's own locks cannot be seen.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::clock::{Clock, Command, Stamp, Stream};
use super::ranges::Ranges;

/// A clock with more streams than this forgets them, and is doubtful.
const MOST_STREAMS: usize = 32;
/// Of the released streams whose commands nobody waited for, so many are kept.
const MOST_RETIRED: usize = 1024;

/// What a new command waits for, beside the order of its queue.
#[derive(Default)]
pub(crate) struct Dependencies {
    pub(crate) commands: Vec<Arc<Command>>,
    /// Each earlier command of the queue, as a marker with no list does.
    pub(crate) for_all: bool,
    /// Something that is not followed, such as a semaphore.
    pub(crate) for_unknown: bool,
    /// Each later command of the queue waits for this one.
    pub(crate) is_barrier: bool,
    pub(crate) runs_in_caller: bool,
}

#[derive(Default)]
struct State {
    count: u64,
    /// How many of its commands have been flushed.
    flushed: u64,
    ended: Ranges,
    /// What each new command comes after.
    barrier: Option<Arc<Command>>,
    all: Clock,
    is_retired: bool,
}

#[derive(Default)]
pub(crate) struct Order {
    /// All commands of a stream that is missing here have ended.
    streams: FxHashMap<Stream, State>,
    retired: VecDeque<Stream>,
    count: u64,
    /// The commands with a lower serial may have ended in a way that could not be seen.
    excused: u64,
}

impl Order {
    pub(crate) fn open(&mut self, stream: Stream) {
        self.streams.entry(stream).or_default();
    }

    /// What a new user event stands for.
    pub(crate) fn user_event(&mut self) -> Option<Arc<Command>> {
        let stream = Stream::UserEvent(self.count);
        self.open(stream);
        self.enqueue(stream, &Dependencies::default())
    }

    /// The program has released the queue or the user event.
    pub(crate) fn retire(&mut self, stream: Stream) {
        let Some(state) = self.streams.get_mut(&stream) else { return };
        state.is_retired = true;
        if state.ended.covers(0..state.count) {
            self.streams.remove(&stream);
            return;
        }
        self.retired.push_back(stream);
        if self.retired.len() > MOST_RETIRED
            && let Some(oldest) = self.retired.pop_front()
            && self.streams.remove(&oldest).is_some()
        {
            // Its commands now seem to have ended, and so must those before them.
            self.excuse_all();
        }
    }

    /// `None` for a stream that is not open.
    pub(crate) fn enqueue(&mut self, stream: Stream, waits: &Dependencies) -> Option<Arc<Command>> {
        let state = self.streams.get(&stream)?;
        let stamp = Stamp { stream, index: state.count };
        let mut clock = match &state.barrier {
            _ if waits.for_all => state.all.clone(),
            Some(barrier) => barrier.clock.clone(),
            None => Clock::default(),
        };
        for command in &waits.commands {
            clock.join(&command.clock);
            self.trim(&mut clock);
        }
        self.trim(&mut clock);
        if waits.for_unknown {
            clock.cast_doubt();
        }
        clock.insert(stamp);

        let mut all = clock.clone();
        if !waits.for_all {
            all.join(&state.all);
            self.trim(&mut all);
        }
        // Trimming may have forgotten the stream's own commands.
        all.streams.retain(|entry| entry.0 != stream);
        all.streams.push((stream, Ranges::from(0..stamp.index + 1)));

        let state = self.streams.get_mut(&stream)?;
        (state.count, state.all) = (state.count + 1, all);
        self.count += 1;
        let command = Arc::new(Command {
            stamp,
            serial: self.count,
            runs_in_caller: waits.runs_in_caller,
            is_doubtful: clock.is_doubtful(),
            clock,
        });
        if waits.is_barrier {
            state.barrier = Some(command.clone());
        }
        Some(command)
    }

    /// What will have ended when a `clFinish` that begins now returns.
    pub(crate) fn all_of(&self, stream: Stream) -> Option<Clock> {
        self.streams.get(&stream).map(|state| state.all.clone())
    }

    pub(crate) fn flush(&mut self, stream: Stream) {
        if let Some(state) = self.streams.get_mut(&stream) {
            state.flushed = state.count;
        }
    }

    /// Whether the driver may keep a command to itself for as long as it likes.
    pub(super) fn is_unflushed(&self, stamp: Stamp) -> bool {
        matches!(stamp.stream, Stream::Queue(_))
            && self.streams.get(&stamp.stream).is_some_and(|state| stamp.index >= state.flushed)
            && !self.has_ended(stamp)
    }

    /// The host has learnt that these commands have ended.
    pub(crate) fn note_ended(&mut self, clock: &Clock) {
        if clock.settle_doubt() {
            self.excuse_all();
        }
        for (stream, ranges) in &clock.streams {
            let Some(state) = self.streams.get_mut(stream) else { continue };
            state.ended.add(ranges);
            if state.is_retired && state.ended.covers(0..state.count) {
                self.streams.remove(stream);
            }
        }
    }

    /// The host has learnt something that cannot be followed, so any command may have ended.
    pub(crate) fn excuse_all(&mut self) {
        self.excused = self.count + 1;
    }

    pub(crate) fn has_ended(&self, stamp: Stamp) -> bool {
        self.streams
            .get(&stamp.stream)
            .is_none_or(|state| state.ended.covers(stamp.index..stamp.index + 1))
    }

    /// Whether the host knows that all of its commands have ended.
    pub(crate) fn is_idle(&self, stream: Stream) -> bool {
        self.streams.get(&stream).is_none_or(|state| state.ended.covers(0..state.count))
    }

    /// Whether nothing is to be held against a command any more.
    pub(crate) fn is_past(&self, command: &Command) -> bool {
        command.is_doubtful || command.serial < self.excused || self.has_ended(command.stamp)
    }

    pub(crate) fn precedes(&self, earlier: &Command, later: &Command) -> bool {
        later.clock.contains(earlier.stamp) || self.has_ended(earlier.stamp)
    }

    /// Whether it may be waiting for the host, by way of a user event that is not yet set.
    pub(crate) fn is_held(&self, command: &Command) -> bool {
        command.clock.is_doubtful() || self.unset_events(command).next().is_some()
    }

    /// Whether `later` can be made to wait for `earlier`, and then waits for nothing new.
    pub(crate) fn can_follow(&self, earlier: &Command, later: &Command) -> bool {
        self.precedes(earlier, later)
            && !earlier.clock.is_doubtful()
            && self.unset_events(earlier).all(|event| later.clock.contains(event))
    }

    fn unset_events(&self, command: &Command) -> impl Iterator<Item = Stamp> {
        let firsts = command.clock.streams.iter().map(|&(stream, _)| Stamp { stream, index: 0 });
        firsts
            .filter(|&stamp| matches!(stamp.stream, Stream::UserEvent(_)) && !self.has_ended(stamp))
    }

    /// Takes out the streams whose commands have ended.
    pub(super) fn trim(&self, clock: &mut Clock) {
        clock.streams.retain(|(stream, ranges)| {
            self.streams
                .get(stream)
                .is_some_and(|state| !ranges.iter().all(|range| state.ended.covers(range)))
        });
        if clock.streams.len() > MOST_STREAMS {
            clock.streams.clear();
            clock.cast_doubt();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Clone, Debug)]
    enum Step {
        Enqueue { queue: Index, after: Vec<Index>, for_all: bool, is_barrier: bool },
        Wait(Index),
        Finish(Index),
    }

    fn steps(most: usize) -> impl Strategy<Value = Vec<Step>> {
        let (index, rarely) = (any::<Index>, || prop::bool::weighted(0.05));
        let enqueue = (index(), prop::collection::vec(index(), 0..3), rarely(), rarely()).prop_map(
            |(queue, after, for_all, is_barrier)| Step::Enqueue {
                queue,
                after,
                for_all,
                is_barrier,
            },
        );
        let step = prop_oneof![40 => enqueue, 3 => index().prop_map(Step::Wait), 1 => index().prop_map(Step::Finish)];
        prop::collection::vec(step, 1..most)
    }

    /// Plays `steps` on queues of which every other is in order, beside plain sets of commands. It
    /// gives, for each pair as its later command is enqueued, whether it is in order and seems so.
    fn play(queues: usize, steps: &[Step]) -> Vec<(bool, bool)> {
        let mut order = Order::default();
        (0..queues).for_each(|queue| order.open(Stream::Queue(queue as u64)));
        let mut commands: Vec<(Arc<Command>, BTreeSet<usize>)> = Vec::new();
        let mut barriers = vec![BTreeSet::new(); queues];
        let mut alls = barriers.clone();
        let (mut ended, mut verdicts) = (BTreeSet::<usize>::new(), Vec::new());
        for step in steps {
            match step {
                Step::Enqueue { queue, after, for_all, is_barrier } => {
                    let queue = queue.index(queues);
                    let [for_all, is_barrier] =
                        [for_all, is_barrier].map(|it| *it || queue % 2 == 0);
                    let mut waits = Dependencies { for_all, is_barrier, ..Dependencies::default() };
                    let mut before = if for_all { &alls[queue] } else { &barriers[queue] }.clone();
                    for (command, its) in
                        after.iter().filter(|_| !commands.is_empty()).map(|it| it.get(&commands))
                    {
                        waits.commands.push(command.clone());
                        before.extend(its);
                    }
                    let new = order.enqueue(Stream::Queue(queue as u64), &waits).unwrap();
                    for (number, (old, _)) in commands.iter().enumerate() {
                        let seems =
                            order.is_past(old) || order.is_past(&new) || order.precedes(old, &new);
                        verdicts.push((before.contains(&number) || ended.contains(&number), seems));
                    }
                    before.insert(commands.len());
                    alls[queue].extend(&before);
                    if is_barrier {
                        barriers[queue] = before.clone();
                    }
                    commands.push((new, before));
                }
                Step::Wait(_) if commands.is_empty() => {}
                Step::Wait(index) => {
                    order.note_ended(&index.get(&commands).0.clock);
                    ended.extend(&index.get(&commands).1);
                }
                Step::Finish(queue) => {
                    order.note_ended(
                        &order.all_of(Stream::Queue(queue.index(queues) as u64)).unwrap(),
                    );
                    ended.extend(&alls[queue.index(queues)]);
                }
            }
        }
        verdicts
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default() })]

        #[test]
        fn within_the_bounds_the_answers_are_exact(steps in steps(60)) {
            prop_assert!(play(4, &steps).iter().all(|(is, seems)| is == seems));
        }

        #[test]
        fn beyond_them_no_order_is_lost(queues in prop_oneof![Just(2_usize), Just(90)], steps in steps(600)) {
            prop_assert!(play(queues, &steps).iter().all(|&(is, seems)| !is || seems));
        }
    }
}
