//! Each thread's call in flight, noted where a crash cannot take it away.

#![forbid(unsafe_code)]

use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::sync::{AtomicRef, leak};
use clmux_os::Module;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::counts::Counts;
use super::journal::{Journal, MODULE, THREAD};
use crate::api::description::{MOST_PARAMS, Meaning};
use crate::api::signature::Words;
use crate::generated::functions::Function;
use crate::os;
use crate::stack::capture::site_in;
use crate::stack::site::Site;
use crate::stack::symbols::ModuleFile;
use crate::values::value::Value;

/// The function's number plus one, or zero between calls.
const FUNCTION: usize = 0;
/// The return address, or else [`STORED_SITE`] and the number of the whole site in the journal.
const CALLER: usize = 1;
const THREAD_NUMBER: usize = 2;
/// A reading of `os::ticks`.
const START: usize = 3;
/// The `os::thread_key` of its thread.
const OWNER: usize = 4;
const ARGUMENTS: usize = 5;
/// With room to spare, so that two threads' records share no cache line.
const LENGTH: usize = ARGUMENTS + MOST_PARAMS + 8;

const STORED_SITE: u64 = 1 << 63;

/// Only its own thread writes to it.
#[derive(Clone, Copy)]
pub(crate) struct Record(&'static [AtomicU64; LENGTH]);

static NONE: [AtomicU64; LENGTH] = [const { AtomicU64::new(u64::MAX) }; LENGTH];

/// Records by a hash of their owners' keys. A thread that loses its place only takes a longer way.
static BY_KEY: [AtomicRef<[AtomicU64; LENGTH]>; 256] = [const { AtomicRef::new(&NONE) }; _];

#[inline(always)]
fn place_of(key: usize) -> &'static AtomicRef<[AtomicU64; LENGTH]> {
    &BY_KEY[((key as u32).wrapping_mul(0x9E37_79B1) >> 24) as usize]
}

impl Record {
    /// This thread's record, if it can be found at once and holds no call.
    #[inline(always)]
    pub(crate) fn own_if_free() -> Option<Self> {
        let key = os::thread_key();
        let record = Self(place_of(key).get()?);
        (record.0[OWNER].load(Relaxed) == key as u64 && record.is_free()).then_some(record)
    }

    /// For a forked child, whose thread has its parent's key.
    pub(crate) fn forget_all() {
        BY_KEY.iter().for_each(|place| place.set(&NONE));
    }

    /// Stands in until a thread has a record. It is never free.
    pub(crate) const NONE: Self = Self(&NONE);

    #[inline(always)]
    pub(crate) fn is_none(self) -> bool {
        ptr::eq(self.0, &NONE)
    }

    #[inline(always)]
    pub(crate) fn is_free(self) -> bool {
        self.0[FUNCTION].load(Relaxed) == 0
    }

    #[inline(always)]
    pub(crate) fn begin(self, function: Function, words: &[u64], caller: usize) {
        self.0[FUNCTION].store(function as u64 + 1, Relaxed);
        self.0[CALLER].store(caller as u64, Relaxed);
        self.0[ARGUMENTS..].iter().zip(words).for_each(|(place, &word)| place.store(word, Relaxed));
        self.0[START].store(os::ticks(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn end(self) {
        self.0[FUNCTION].store(0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn argument(self, place: usize) -> u64 {
        self.0[ARGUMENTS + place].load(Relaxed)
    }

    /// Does nothing if it holds another call, as it does for one from a callback.
    pub(crate) fn set_site(self, function: Function, caller: usize, stored: u64) {
        let holds = |place: usize, word| self.0[place].load(Relaxed) == word;
        if holds(FUNCTION, function as u64 + 1) && holds(CALLER, caller as u64) {
            self.0[CALLER].store(STORED_SITE | stored, Relaxed);
        }
    }

    pub(crate) fn start(self) -> u64 {
        self.0[START].load(Relaxed)
    }

    /// Those of the last call, with its return address.
    pub(crate) fn arguments(self) -> (Words, usize) {
        let words = std::array::from_fn(|place| self.argument(place));
        (words, self.0[CALLER].load(Relaxed) as usize)
    }
}

/// The records of a process.
pub(crate) struct Records {
    journal: Option<&'static Journal>,
    pub(crate) counts_calls: bool,
    /// By `os::thread_key`. A new thread that gets an ended one's key takes over its record, so
    /// no thread needs a destructor.
    by_thread: Mutex<FxHashMap<usize, (Record, Counts)>>,
    /// The modules that the journal knows.
    modules: Mutex<Vec<Range<usize>>>,
}

impl Records {
    pub(crate) fn new(journal: Option<&'static Journal>, counts_calls: bool) -> Self {
        Self { journal, counts_calls, by_thread: Mutex::default(), modules: Mutex::default() }
    }

    pub(crate) fn for_this_thread(&self, number: u32) -> (Record, Counts) {
        let key = os::thread_key();
        let (record, counts) = *self.by_thread.lock().entry(key).or_insert_with(|| {
            let shared = self.journal.and_then(|it| it.allocate(THREAD, LENGTH).words().as_array());
            let record =
                Record(shared.unwrap_or_else(|| leak([const { AtomicU64::new(0) }; LENGTH])));
            (record, self.journal.filter(|_| self.counts_calls).map_or(Counts::NONE, Counts::new))
        });
        record.0[THREAD_NUMBER].store(number.into(), Relaxed);
        record.0[OWNER].store(key as u64, Relaxed);
        record.end();
        place_of(key).set(record.0);
        (record, counts)
    }

    /// Notes the module that holds `address`, so that calls from it can be placed later, and gives
    /// the addresses for which that need not be done again.
    pub(crate) fn module_at(&self, address: usize) -> Range<usize> {
        let Some(journal) = self.journal else { return 0..usize::MAX };
        let known = self.modules.lock().iter().find(|span| span.contains(&address)).cloned();
        known.unwrap_or_else(|| {
            // Code that was made at run time lies in no module.
            let span = journal.note_module_at(address).unwrap_or(address..address + 1);
            self.modules.lock().push(span.clone());
            span
        })
    }
}

/// A call that had not returned when its process ended.
pub struct CallInFlight {
    /// The number of the thread that made it.
    pub thread: u32,
    /// The function that it called.
    pub function: Function,
    /// Where it was made, if that is known.
    pub site: Option<Site>,
    words: Words,
}

impl CallInFlight {
    /// Each argument but `errcode_ret`, after its name. Pointers are only addresses.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, Value<'static>)> {
        let params = self.function.params().iter().zip(self.words);
        let shown = params.filter(|(param, _)| !matches!(param.1, Meaning::Status));
        shown.map(|(&(name, meaning), word)| (name, Value::shallow(meaning, word, false)))
    }
}

impl Journal {
    /// The hooked calls that are in flight, or were when the process ended.
    pub fn calls_in_flight(&self) -> Vec<CallInFlight> {
        let call = |record: Record| {
            let number = usize::try_from(record.0[FUNCTION].load(Relaxed).checked_sub(1)?).ok()?;
            let ((words, _), caller) = (record.arguments(), record.0[CALLER].load(Relaxed));
            let thread = record.0[THREAD_NUMBER].load(Relaxed) as u32;
            Some(CallInFlight {
                thread,
                function: Function::all().nth(number)?,
                site: self.site_at(caller),
                words,
            })
        };
        self.all_blocks(THREAD)
            .into_iter()
            .filter_map(|block| call(Record(block.words().as_array()?)))
            .collect()
    }

    fn note_module_at(&self, address: usize) -> Option<Range<usize>> {
        let module = Module::containing(address)?;
        let file = ModuleFile::of(&module);
        let words = [module.span.start as u64, module.span.end as u64, self.store_path(&file.path)];
        self.allocate(MODULE, words.len()).store(&words);
        Some(module.span)
    }

    fn site_at(&self, caller: u64) -> Option<Site> {
        if caller & STORED_SITE != 0 {
            return self.site(caller & !STORED_SITE);
        }
        let mut modules = self.blocks(MODULE).into_iter().rev().map(|block| block.load());
        let [start, _, path] = modules.find(|&[start, end, _]| (start..end).contains(&caller))?;
        site_in(&ModuleFile { path: self.path(path)?, start: start as usize }, caller as usize)
    }
}
