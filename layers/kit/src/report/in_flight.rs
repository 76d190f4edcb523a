//! Each thread's call in flight, noted where a crash cannot take it away.

#![forbid(unsafe_code)]

use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::sync::leak;
use clmux_os::Module;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::journal::{Journal, MODULE, THREAD};
use super::site::Site;
use super::symbols::ModuleFile;
use crate::api::description::{MOST_PARAMS, Meaning};
use crate::api::signature::Words;
use crate::generated::functions::Function;
use crate::values::value::Value;

/// The function's number plus one, or zero between calls.
const FUNCTION: usize = 0;
const CALLER: usize = 1;
const THREAD_NUMBER: usize = 2;
const ARGUMENTS: usize = 3;
/// With room to spare, so that two threads' records share no cache line.
const LENGTH: usize = ARGUMENTS + MOST_PARAMS + 8;

/// Only its own thread writes to it.
#[derive(Clone, Copy)]
pub(crate) struct Record(&'static [AtomicU64; LENGTH]);

static NONE: [AtomicU64; LENGTH] = [const { AtomicU64::new(u64::MAX) }; LENGTH];

impl Record {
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
    }

    #[inline(always)]
    pub(crate) fn end(self) {
        self.0[FUNCTION].store(0, Relaxed);
    }

    /// Those of the last call, with its return address.
    pub(crate) fn arguments(self) -> (Words, usize) {
        let words = std::array::from_fn(|place| self.0[ARGUMENTS + place].load(Relaxed));
        (words, self.0[CALLER].load(Relaxed) as usize)
    }
}

/// The records of a process.
pub(crate) struct Records {
    journal: Option<&'static Journal>,
    /// By the address of the thread's own storage. A new thread that gets an ended one's address
    /// takes over its record, so no thread needs a destructor.
    by_thread: Mutex<FxHashMap<usize, Record>>,
    /// The modules that the journal knows.
    modules: Mutex<Vec<Range<usize>>>,
}

impl Records {
    pub(crate) fn new(journal: Option<&'static Journal>) -> Self {
        Self { journal, by_thread: Mutex::default(), modules: Mutex::default() }
    }

    pub(crate) fn for_thread(&self, storage: usize, number: u32) -> Record {
        let record = *self.by_thread.lock().entry(storage).or_insert_with(|| {
            let shared = self.journal.and_then(|it| it.allocate(THREAD, LENGTH).words().as_array());
            Record(shared.unwrap_or_else(|| leak([const { AtomicU64::new(0) }; LENGTH])))
        });
        record.0[THREAD_NUMBER].store(number.into(), Relaxed);
        record.end();
        record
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
        shown.map(|(&(name, meaning), word)| (name, Value::shallow(meaning, word)))
    }
}

impl Journal {
    /// The hooked calls that are in flight, or were when the process ended.
    pub fn calls_in_flight(&self) -> Vec<CallInFlight> {
        let call = |record: Record| {
            let number = usize::try_from(record.0[FUNCTION].load(Relaxed).checked_sub(1)?).ok()?;
            let (words, caller) = record.arguments();
            let thread = record.0[THREAD_NUMBER].load(Relaxed) as u32;
            Some(CallInFlight {
                thread,
                function: Function::all().nth(number)?,
                site: self.site_at(caller),
                words,
            })
        };
        self.blocks(THREAD)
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

    fn site_at(&self, address: usize) -> Option<Site> {
        let mut modules = self.blocks(MODULE).into_iter().rev().map(|block| block.load());
        let [start, _, path] =
            modules.find(|&[start, end, _]| (start..end).contains(&(address as u64)))?;
        Site::in_module(&ModuleFile { path: self.path(path)?, start: start as usize }, address)
    }
}
