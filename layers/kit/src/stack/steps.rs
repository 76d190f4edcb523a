//! Walking a stack without the system's unwinder, which takes microseconds.
//!
//! The same return address in the same slot of the stack has its caller's in the same slot as last
//! time. So each step is learnt from the unwinder once, and a known stack costs a read and a
//! comparison for each frame. If `alloca` has moved a slot, what lies there is no known step.

use rustc_hash::FxHashMap;

use super::code::Code;
use super::recent::Path;
use super::trail::Trail;
use crate::os::{CallersFrames, ReturnAddress};

/// Beyond so many, all are forgotten and learnt again.
const MOST_STEPS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Steps {
    /// The first stands for the walk's anchor, and its `next` is counted from that.
    all: Vec<Step>,
    indices: FxHashMap<[usize; 2], usize>,
}

struct Step {
    /// A slot, and the return address in it.
    at: [usize; 2],
    code: &'static Code,
    /// The slot of the next return address, if there is one.
    next: Option<usize>,
    /// The step that came next last time, which saves a lookup.
    likely: usize,
}

impl Steps {
    /// `anchor` is a variable of the caller's. `None` at a step that has not been learnt. The
    /// steps that it takes are put in `path`.
    #[inline]
    pub(super) fn retrace(
        &mut self,
        anchor: usize,
        trail: &mut Trail,
        path: &mut Path,
    ) -> Option<()> {
        path.clear();
        let (mut index, mut slot) = (0, anchor + self.all.first()?.next?);
        let stack = CallersFrames::above(anchor)?;
        loop {
            let at = [slot, stack.word_at(slot)?];
            if self.all[self.all[index].likely].at != at {
                self.all[index].likely = *self.indices.get(&at)?;
            }
            index = self.all[index].likely;
            path.push(at);
            let step = &self.all[index];
            let goes_on = trail.add_native(step.code).is_continue();
            match step.next {
                Some(next) if goes_on && next > slot => slot = next,
                _ => return Some(()),
            }
        }
    }

    /// `found` is what the unwinder has seen above `anchor`, and `codes` are those of the first few.
    pub(super) fn learn(
        &mut self,
        anchor: usize,
        found: &[ReturnAddress],
        codes: &[&'static Code],
    ) -> Option<()> {
        let first = Step {
            at: [0; 2],
            code: codes.first()?,
            next: Some(found.first()?.slot? - anchor),
            likely: 0,
        };
        if self.all.is_empty() || self.all.len() >= MOST_STEPS {
            *self = Self { all: vec![first], ..Self::default() };
        }
        for (depth, (here, &code)) in found.iter().zip(codes).enumerate() {
            let at = [here.slot?, here.address];
            let step =
                Step { at, code, next: found.get(depth + 1).and_then(|it| it.slot), likely: 0 };
            let index = *self.indices.entry(at).or_insert(self.all.len());
            match self.all.get_mut(index) {
                Some(old) => *old = step,
                None => self.all.push(step),
            }
        }
        Some(())
    }
}
