//! Extension functions that programs fetch by address.
//!
//! Each platform has its own function of a name, so each name has several thunks, and a thunk
//! belongs to the first function that it is handed out for.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use clmux_dispatch::SLOTS;
use clmux_dispatch::types::*;

use super::pass;
use crate::api::description::Revision;
use crate::api::signature::{Receiver, Signature, Visitor, Words};
use crate::driver::thread::Thread;
use crate::driver::{Driver, Target};
use crate::generated::functions::{ALL, Function};
use crate::generated::signatures::visit_all;
use crate::layer::HOOKS;
use crate::values::handle::Platform;
use crate::values::pointer::Address;
use crate::values::terminated::Text;

/// For how many platforms one function can pass through the layer.
const PLATFORMS: usize = 4;
const FETCHED: usize = Function::COUNT - SLOTS;

/// Where each thunk leads.
static TARGETS: [[AtomicPtr<c_void>; PLATFORMS]; FETCHED] =
    [const { [const { AtomicPtr::new(null_mut()) }; PLATFORMS] }; FETCHED];

static HAS_UNSEEN: AtomicBool = AtomicBool::new(false);

/// Whether the program has fetched a function, other than a query, that the layer wants and cannot
/// wrap. It can then make objects and enqueue commands that no hook sees.
pub fn has_unseen_functions() -> bool {
    HAS_UNSEEN.load(Relaxed)
}

/// The address to give the program: a thunk if the layer wants that function and knows its
/// signature on this driver, and otherwise `found`.
///
/// # Safety
/// `clGetExtensionFunctionAddress…` has given `found` for `words`.
pub(super) unsafe fn in_place_of(found: u64, words: &[u64]) -> u64 {
    let (name, platform) = match *words {
        [platform, name] => (name, Some(Platform(platform as usize))),
        _ => (words[0], None),
    };
    let thunk = || {
        let name = Text(Address(name as usize), PhantomData).read()?;
        let function = Function::all().find(|it| it.name().as_bytes() == name.as_bytes());
        let is_wanted = |it: Function| it.is_fetched() && HOOKS[it as usize].load(Relaxed) != 0;
        if function.is_some_and(|function| !is_wanted(function)) {
            return None;
        }
        // SAFETY: a call has arrived, so the table beneath has been set.
        let driver = unsafe { Driver::new() };
        let is_known = |revision| is_known(driver, platform, revision);
        let thunk = function
            .filter(|function| function.description().revision.as_ref().is_none_or(is_known))
            .and_then(|function| {
                thunk_for(function, ptr::with_exposed_provenance_mut(found as usize))
            });
        let only_asks =
            ["clGet", "clIcd"].iter().any(|it| name.as_bytes().starts_with(it.as_bytes()));
        HAS_UNSEEN.fetch_or(thunk.is_none() && !only_asks, Relaxed);
        thunk
    };
    let thunk = (found != 0).then(|| Thread::current().guarded(thunk)).flatten().flatten();
    thunk.map_or(found, |thunk| thunk.expose_provenance() as u64)
}

/// Whether the devices that have the extension all have a version with the signature that we know.
fn is_known(driver: Driver, platform: Option<Platform>, revision: &Revision) -> bool {
    let platforms = platform.map_or_else(|| driver.platforms(), |platform| vec![platform]);
    let devices = platforms.into_iter().flat_map(|platform| {
        [CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM]
            .map(|kind| driver.devices(platform, kind))
            .concat()
    });
    let mut versions =
        devices.filter_map(|it| driver.extension_version(it, revision.extension)).peekable();
    let [major, minor, patch] = revision.since;
    // From 1.0 on, only a new major version may change a signature.
    let known = make_version(major, minor, patch)..make_version(2, 0, 0);
    versions.peek().is_some() && versions.all(|version| known.contains(&version))
}

fn thunk_for(function: Function, target: *mut c_void) -> Option<*mut c_void> {
    let claim = |slot: &AtomicPtr<c_void>| {
        slot.compare_exchange(null_mut(), target, AcqRel, Acquire)
            .map_or_else(|old| old == target, |_| true)
    };
    let index = TARGETS[function as usize - SLOTS].iter().position(claim)?;
    let mut thunks = Thunks { function, found: [null_mut(); PLATFORMS] };
    visit_all(&mut thunks);
    Some(thunks.found[index])
}

struct Thunks {
    function: Function,
    found: [*mut c_void; PLATFORMS],
}

impl Visitor for Thunks {
    fn slot<S: Signature, const FUNCTION: usize>(&mut self) {}

    fn extension<S: Signature, const FUNCTION: usize>(&mut self) {
        if self.function as usize == FUNCTION {
            self.found = [
                S::entry::<Thunk<FUNCTION, 0>>(),
                S::entry::<Thunk<FUNCTION, 1>>(),
                S::entry::<Thunk<FUNCTION, 2>>(),
                S::entry::<Thunk<FUNCTION, 3>>(),
            ];
        }
    }
}

struct Thunk<const FUNCTION: usize, const INDEX: usize>;

impl<const FUNCTION: usize, const INDEX: usize> Receiver for Thunk<FUNCTION, INDEX> {
    #[inline(always)]
    unsafe fn receive<const N: usize>(
        words: [u64; N],
        caller: usize,
        _: impl FnOnce(*mut c_void) -> u64,
    ) -> u64 {
        // SAFETY: the program is calling this thunk.
        unsafe { receive(const { ALL[FUNCTION] }, INDEX, &words, caller) }
    }
}

/// # Safety
/// The program is calling the thunk at `index` for `function`, with `words`.
#[inline(never)]
unsafe fn receive(function: Function, index: usize, words: &[u64], caller: usize) -> u64 {
    let mut all = Words::default();
    all[..words.len()].copy_from_slice(words);
    let address = TARGETS[function as usize - SLOTS][index].load(Acquire);
    // SAFETY: a thunk is handed out only once it leads to a function with the known signature.
    unsafe {
        pass::through_hooks(Thread::current(), Target::fetched(function, address), &all, caller)
    }
}
