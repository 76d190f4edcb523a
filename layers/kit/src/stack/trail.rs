//! How far a walk up the stack goes.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::code::Code;
use super::frame::Frame;

/// So many frames are taken from the user's first line on.
const FROM_USERS_LINE: usize = 8;
/// And so many in search of it.
const MOST_FRAMES: usize = 96;

/// The frames that a walk has passed.
pub(super) struct Trail {
    pub(super) frames: SmallVec<[Frame; 24]>,
    limit: usize,
    /// Whether a script's frames are to follow the native ones.
    is_scripted: bool,
}

impl Trail {
    pub(super) fn new(is_scripted: bool) -> Self {
        Self { frames: SmallVec::new(), limit: MOST_FRAMES, is_scripted }
    }

    pub(super) fn is_full(&self) -> bool {
        self.frames.len() >= self.limit
    }

    #[inline]
    pub(super) fn add(&mut self, frame: Frame) {
        if frame.is_users_line() {
            self.limit = self.limit.min(self.frames.len() + FROM_USERS_LINE);
        }
        self.frames.push(frame);
    }

    /// Says whether the native walk goes on.
    #[inline]
    pub(super) fn add_native(&mut self, code: &Code) -> ControlFlow<()> {
        for &frame in &code.frames {
            self.add(frame);
        }
        // Between a binding and the script lies only the interpreter.
        if code.is_last || self.is_full() || self.is_scripted && code.is_installed {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
