//! The two guard zones of one buffer: what they should hold, and what is known of them.

use std::hash::BuildHasher;
use std::sync::Arc;

use clmux_kit::args::EnqueueFillBuffer;
use clmux_kit::cl::*;
use clmux_kit::{Driver, Event, In, Mem, Out, Queue, Retained, StagedRead};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::order::Command;

/// The size of each zone. It keeps a buffer's alignment up to that of a page.
pub(super) const MARGIN: usize = 4096;

/// Two commands of the layer's own, one on each zone.
pub(super) enum Pair {
    Fills([Retained<Event>; 2]),
    /// With no second, the driver took only the first, which shows nothing but must be waited for.
    Reads(StagedRead, Option<StagedRead>),
}

impl Pair {
    pub(super) fn events(&self) -> [Event; 2] {
        match self {
            Self::Fills([front, back]) => [**front, **back],
            Self::Reads(front, back) => [front.event(), back.as_ref().unwrap_or(front).event()],
        }
    }

    /// `CL_COMPLETE` if both are, more than that while one has not ended, and otherwise an error.
    pub(super) fn status(&self, driver: Driver) -> cl_int {
        let statuses = match self {
            Self::Fills(_) => self.events().map(|event| driver.event_status(event)),
            Self::Reads(front, back) => [front.status(), back.as_ref().unwrap_or(front).status()],
        };
        let [one, other] = statuses.map(|status| status.unwrap_or(CL_INVALID_EVENT));
        if one.max(other) > CL_COMPLETE { one.max(other) } else { one.min(other) }
    }
}

/// The layer's latest commands on the zones, and the launch beside which they were enqueued.
#[derive(Clone)]
pub(super) struct Latest {
    pub(super) launch: Arc<Command>,
    pub(super) pair: Arc<Pair>,
    /// They wait for nothing that the launch does not.
    pub(super) is_prompt: bool,
}

/// How the zones stood when a reading of them was enqueued.
#[derive(Clone, Default)]
pub(super) struct Filling {
    /// It grows with each repair.
    generation: u64,
    /// `None` once a reading has shown the pattern.
    fill: Option<Arc<Pair>>,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub(super) filling: Filling,
    pub(super) latest: Option<Latest>,
    pub(super) is_confirmed: bool,
    /// The `Inspector`'s count of unchecked commands when they were last filled, unless they are
    /// known to be damaged.
    pub(super) sound_at: Option<u64>,
    /// For each zone, the generation and the hash of the damage that was last reported.
    reported: [Option<(u64, u64)>; 2],
}

pub(super) struct Zones {
    /// Of the program's buffer, which lies between them.
    pub(super) size: usize,
    /// Where that begins. At 0, the first zone lies idle behind the second.
    pub(super) start: usize,
    word: [u8; 4],
    /// Dropping an event calls the driver, so what is replaced here is dropped after the lock.
    state: Mutex<State>,
}

/// The nearest and the furthest byte that were written, counted from 1 at the buffer's end.
pub(super) type Reach = [usize; 2];

impl Zones {
    /// Each buffer has its own pattern, so that a copy from one zone to another shows. As floats
    /// they are of similar size, so that a sum shows too, and no byte is a small number.
    pub(super) fn new(number: usize, start: usize, size: usize) -> Self {
        let byte = |least: u8, period: usize| least + (number % period) as u8;
        let word = [byte(0x81, 113), byte(0x83, 109), byte(0x85, 107), byte(0xBE, 3)];
        Self { size, start, word, state: Mutex::default() }
    }

    /// A fill's pattern must divide the offset of the second zone.
    pub(super) fn pattern(&self) -> &[u8] {
        &self.word[..1 << self.size.trailing_zeros().min(2)]
    }

    pub(super) fn offsets(&self) -> [usize; 2] {
        let end = self.start + self.size;
        [if self.start == 0 { end + MARGIN } else { 0 }, end]
    }

    pub(super) fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub(super) fn is_sound(&self, unchecked: u64) -> bool {
        self.state.lock().sound_at == Some(unchecked)
    }

    /// Changes the state, and drops the old one outside the lock.
    pub(super) fn change<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let (_old, result) = (state.clone(), work(&mut state));
        drop(state);
        result
    }

    pub(super) fn fill(
        &self,
        driver: Driver,
        queue: Queue,
        whole: Mem,
        launch: &Arc<Command>,
        unchecked: u64,
    ) -> Option<Arc<Pair>> {
        let [front, back] = self.offsets().map(|offset| {
            let fill = driver.enqueue(EnqueueFillBuffer {
                command_queue: queue,
                buffer: whole,
                pattern: self.pattern().into(),
                pattern_size: self.pattern().len(),
                offset,
                size: MARGIN,
                num_events_in_wait_list: 0,
                event_wait_list: In::NULL,
                event: Out::NULL,
            });
            fill.ok()
        });
        let pair = Arc::new(Pair::Fills([front?, back?]));
        self.change(|state| {
            let is_repair = state.sound_at.replace(unchecked) != Some(unchecked);
            state.filling = Filling {
                generation: state.filling.generation + u64::from(is_repair),
                fill: Some(pair.clone()),
            };
            state.latest =
                Some(Latest { launch: launch.clone(), pair: pair.clone(), is_prompt: false });
            state.is_confirmed = false;
        });
        Some(pair)
    }

    /// Looks at a reading of both zones, and gives the damage that no earlier one has shown.
    pub(super) fn judge(
        &self,
        driver: Driver,
        filling: &Filling,
        bytes: &[u8],
    ) -> [Option<Reach>; 2] {
        let zones = [&bytes[..MARGIN], &bytes[MARGIN..]];
        let mut damage = zones.map(|zone| damage_in(zone, self.pattern()));
        damage[0].take_if(|_| self.start == 0);
        let is_whole = damage == [None; 2];
        // A failed command may have taken the fill with it.
        let was_filled =
            is_whole || filling.fill.as_ref().is_none_or(|fill| fill.status(driver) >= CL_COMPLETE);
        self.change(|state| {
            if state.filling.generation == filling.generation {
                state.is_confirmed = is_whole;
                state.filling.fill.take_if(|_| is_whole);
                state.sound_at.take_if(|_| !is_whole);
            }
            std::array::from_fn(|side| {
                let [first, last] = damage[side].filter(|_| was_filled)?;
                let seen = Some((filling.generation, FxBuildHasher.hash_one(zones[side])));
                let reach =
                    if side == 0 { [MARGIN - last, MARGIN - first] } else { [first + 1, last + 1] };
                (std::mem::replace(&mut state.reported[side], seen) != seen).then_some(reach)
            })
        })
    }
}

/// The first byte that differs from the pattern, and the last.
fn damage_in(zone: &[u8], pattern: &[u8]) -> Option<[usize; 2]> {
    // Bytes that equal themselves one period on are the pattern throughout.
    if zone.starts_with(pattern) && zone[pattern.len()..] == zone[..zone.len() - pattern.len()] {
        return None;
    }
    let mut differing =
        (0..zone.len()).filter(|&index| zone[index] != pattern[index % pattern.len()]);
    let first = differing.next()?;
    Some([first, differing.next_back().unwrap_or(first)])
}
