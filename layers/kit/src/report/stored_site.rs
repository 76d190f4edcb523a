//! Call sites in the journal, for the report on a process that has died.

#![forbid(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::journal::{Journal, SITE};
use crate::stack::capture::site_with;
use crate::stack::frame::{Frame, Place};
use crate::stack::site::Site;

/// The words of each frame: its function, file, line, module, offset, and whether it is the user's.
const WORDS: usize = 6;

impl Journal {
    /// Keeps a site with its stack, once, and gives a number other than zero for it.
    #[inline]
    pub fn store_site(&self, site: Site) -> u64 {
        let own = ptr::from_ref(self).addr();
        match *site.stored().get_or_init(|| (own, self.store_frames(site.frames()))) {
            (journal, id) if journal == own => id,
            // It was taken before a fork.
            _ => self.store_frames(site.frames()),
        }
    }

    /// What [`Self::store_site`] gave this number for.
    pub fn site(&self, id: u64) -> Option<Site> {
        let frames = self.block(id)?.words().as_chunks::<WORDS>().0.iter();
        let place = |[function, file, line, module, offset, is_users]: [u64; WORDS]| Place {
            function: self.text(function),
            line: self.path(file).map(|file| (file, line as u32)),
            module: self.path(module),
            offset,
            is_users: is_users != 0,
        };
        let places = frames.map(|words| place(words.each_ref().map(|word| word.load(Relaxed))));
        Some(site_with(places.collect()))
    }

    #[cold]
    fn store_frames(&self, frames: &[Frame]) -> u64 {
        let words_of = |frame: &Frame| {
            [
                frame.function().map_or(0, |name| self.store_shared(name.as_bytes())),
                frame.line().map_or(0, |(file, _)| self.store_path(file)),
                frame.line().map_or(0, |(_, line)| line.into()),
                frame.module().map_or(0, |module| self.store_path(module)),
                frame.offset().map_or(0, |(_, offset)| offset),
                frame.is_users().into(),
            ]
        };
        let words =
            Vec::from_iter(frames.iter().take(Self::LONGEST_BLOCK / WORDS).flat_map(words_of));
        let block = self.allocate(SITE, words.len());
        block.store(&words);
        block.id
    }
}
