//! Whole native stacks that were walked lately, which are known again by their return addresses alone.

use super::site::Site;
use crate::os::CallersFrames;

/// A power of two.
const PLACES: usize = 256;

/// Slots of the stack, each with the return address in it.
pub(super) type Path = Vec<[usize; 2]>;

pub(super) struct Recent(Box<[Option<Stack>; PLACES]>);

struct Stack {
    anchor: usize,
    path: Path,
    site: Site,
}

impl Default for Recent {
    fn default() -> Self {
        Self(Box::new([const { None }; PLACES]))
    }
}

impl Recent {
    /// `anchor` is a variable of the caller's, and `hint` any number that tells most stacks apart.
    #[inline]
    pub(super) fn find(&self, anchor: usize, hint: usize) -> Option<Site> {
        let stack = self.0[place_of(anchor, hint)].as_ref().filter(|it| it.anchor == anchor)?;
        CallersFrames::above(anchor)?.has_words(&stack.path).then_some(stack.site)
    }

    /// It gives back the room of the path that it replaces.
    pub(super) fn keep(&mut self, anchor: usize, hint: usize, path: Path, site: Site) -> Path {
        let old = self.0[place_of(anchor, hint)].replace(Stack { anchor, path, site });
        old.map(|stack| stack.path).unwrap_or_default()
    }
}

#[inline]
fn place_of(anchor: usize, hint: usize) -> usize {
    (((anchor ^ hint) as u32).wrapping_mul(0x9E37_79B1) >> (u32::BITS - PLACES.ilog2())) as usize
}
