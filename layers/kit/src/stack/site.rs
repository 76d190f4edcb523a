//! The place in the program that made a call, with the stack around it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use clmux_dispatch::sync::leak;

use super::frame::Frame;

/// So many of the user's callers are written out.
const SHOWN_CALLERS: usize = 3;

/// Where a call was made: a short stack, which is led by the first frame that is the user's.
///
/// As text it is that frame, and sites that it leads are equal. Comparing or copying costs nothing.
#[derive(Clone, Copy)]
pub struct Site(&'static Stack);

struct Stack {
    frames: &'static [Frame],
    lead: usize,
    /// The address of the journal that has a copy, and its number there.
    stored: OnceLock<(usize, u64)>,
}

impl Site {
    /// It is never freed.
    pub(super) fn new(frames: &[Frame]) -> Self {
        let frames = if frames.is_empty() { &[Frame::UNKNOWN] } else { &*frames.to_vec().leak() };
        Self(leak(Stack { frames, lead: lead_of(frames), stored: OnceLock::new() }))
    }

    /// The first frame that is the user's. With none, it is the one that says most.
    pub fn frame(self) -> Frame {
        self.0.frames[self.0.lead]
    }

    /// From the function that called OpenCL to a few beyond [`Self::frame`]. There is always one.
    /// Those of the loader and of layers are left out.
    pub fn frames(self) -> &'static [Frame] {
        self.0.frames
    }

    /// A line such as `called from main (blur.c:60)` for each of the user's next few frames, each
    /// after `indent`.
    pub fn callers(self, indent: &str) -> impl fmt::Display {
        // Beside lines, a frame without one is start-up code.
        let has_line = self.frame().line().is_some();
        let is_shown = move |it: &&Frame| it.is_users() && (it.line().is_some() || !has_line);
        fmt::from_fn(move |f| {
            let outer = self.0.frames[self.0.lead + 1..].iter();
            for frame in outer.filter(is_shown).take(SHOWN_CALLERS) {
                writeln!(f, "{indent}called from {frame}")?;
            }
            Ok(())
        })
    }

    pub(crate) fn stored(self) -> &'static OnceLock<(usize, u64)> {
        &self.0.stored
    }
}

pub(super) fn lead_of(frames: &[Frame]) -> usize {
    let first = |is_it: fn(Frame) -> bool| frames.iter().copied().position(is_it);
    first(Frame::is_users_line)
        .or_else(|| first(Frame::is_users))
        .or_else(|| first(|frame| frame.line().is_some()))
        .unwrap_or(0)
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.frame() == other.frame()
    }
}

impl Eq for Site {}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.frame().hash(state);
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.frame().fmt(f)
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
