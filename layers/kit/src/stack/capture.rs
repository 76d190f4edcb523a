//! Taking the calling thread's stack, cheaply enough to do so for each launch.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use clmux_dispatch::sync::AtomicRef;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::code::Resolver;
use super::frame::{Frame, Place};
use super::recent::{Path, Recent};
use super::site::{Site, lead_of};
use super::steps::Steps;
use super::symbols::ModuleFile;
use super::trail::Trail;
use crate::os;
use crate::os::python::{self, Interpreter};

/// Beyond so many, as under a branching recursion, a new stack ends with the user's line.
const MOST_STACKS: usize = 1 << 14;

static CURRENT: AtomicRef<Cache> = AtomicRef::none();
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A child starts a new cache, since its parent's locks may be held.
pub(crate) fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// The site of the call that this thread is making, whose return address is `caller`, or else 0.
///
/// It has a frame of its own, so that its anchor always lies as far from its return address.
#[inline(never)]
pub(crate) fn current_site(caller: usize) -> Site {
    let anchor = 0_usize;
    let anchor = std::hint::black_box(ptr::from_ref(&anchor)).addr();
    let cache = Cache::current();
    let script = cache.python().and_then(Interpreter::top);
    if script.is_none()
        && let Some(site) = cache.known.lock().recent.find(anchor, caller)
    {
        return site;
    }
    let site = cache.walk(anchor, caller, script);
    // This frame must outlast the walk, so that may be no tail call.
    std::hint::black_box(site)
}

/// The site of one return address, which may be another process's.
pub(crate) fn site_in(module: &ModuleFile, address: usize) -> Option<Site> {
    let cache = Cache::current();
    let frames = cache.resolver.code_in(module, address).frames;
    (!frames.is_empty()).then(|| cache.known.lock().site_of(&frames))
}

/// The site that has these frames, the innermost first.
pub(crate) fn site_with(places: Vec<Place>) -> Site {
    let cache = Cache::current();
    let frames = Vec::from_iter(places.into_iter().map(|place| cache.resolver.frame(place)));
    cache.known.lock().site_of(&frames)
}

#[derive(Default)]
struct Cache {
    forks: u32,
    resolver: Resolver,
    python: OnceLock<Option<Interpreter>>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    steps: Steps,
    recent: Recent,
    /// That of the latest walk.
    path: Path,
    /// By their fingerprints.
    script_frames: FxHashMap<u64, Frame>,
    sites: FxHashMap<&'static [Frame], Site>,
}

impl Cache {
    #[inline]
    fn current() -> &'static Self {
        CURRENT.get().filter(|it| it.forks == FORKS.load(Relaxed)).unwrap_or_else(Self::renewed)
    }

    #[cold]
    fn renewed() -> &'static Self {
        loop {
            match (CURRENT.get(), FORKS.load(Relaxed)) {
                (Some(cache), forks) if cache.forks == forks => return cache,
                (stale, forks) => _ = CURRENT.offer(stale, Self { forks, ..Self::default() }),
            }
        }
    }

    #[inline]
    fn python(&self) -> Option<&Interpreter> {
        // The search takes the dynamic linker's lock, so no thread that holds that may wait for it.
        if self.python.get().is_none() {
            _ = self.python.set(Interpreter::find());
        }
        self.python.get()?.as_ref()
    }

    #[inline(never)]
    fn walk(&self, anchor: usize, caller: usize, mut script: Option<python::Frame<'_>>) -> Site {
        let is_scripted = script.is_some();
        let (mut trail, mut known) = (Trail::new(is_scripted), self.known.lock());
        let Known { steps, path, .. } = &mut *known;
        let is_retraced = steps.retrace(anchor, &mut trail, path).is_some();
        if !is_retraced {
            trail = Trail::new(is_scripted);
            MutexGuard::unlocked(&mut known, || self.unwind(anchor, &mut trail));
        }
        while let Some(frame) = script.filter(|_| !trail.is_full()) {
            if let Some(position) = frame.position() {
                trail.add(known.script_frame(&self.resolver, &position));
            }
            script = frame.caller();
        }
        let site = known.site_of(&trail.frames);
        if is_retraced && !is_scripted {
            let path = mem::take(&mut known.path);
            known.path = known.recent.keep(anchor, caller, path, site);
        }
        site
    }

    #[cold]
    fn unwind(&self, anchor: usize, trail: &mut Trail) {
        let mut found = os::return_addresses();
        // Those below the anchor are gone by the next time.
        found.retain(|it| it.slot.is_none_or(|slot| slot > anchor));
        let mut codes = Vec::new();
        for here in &found {
            let code = self.resolver.code_at(here.address);
            codes.push(code);
            if trail.add_native(code).is_break() {
                break;
            }
        }
        self.known.lock().steps.learn(anchor, &found, &codes);
    }
}

impl Known {
    fn script_frame(&mut self, resolver: &Resolver, position: &python::Position<'_>) -> Frame {
        *self.script_frames.entry(position.fingerprint()).or_insert_with(|| {
            resolver.script_frame(position.function(), position.file(), position.line())
        })
    }

    fn site_of(&mut self, mut frames: &[Frame]) -> Site {
        if let Some(&site) = self.sites.get(frames) {
            return site;
        }
        if self.sites.len() >= MOST_STACKS && !frames.is_empty() {
            frames = &frames[..=lead_of(frames)];
        }
        if let Some(&site) = self.sites.get(frames) {
            return site;
        }
        let site = Site::new(frames);
        self.sites.insert(&site.frames()[..frames.len()], site);
        site
    }
}
