//! Reading someone else's dispatch table, which may be short and may hold anything.

use std::ptr;

use clmux_dispatch::{ICD2_TAG, RawFn, SLOTS, Slot, Slots, Version};

use clmux_os::{self as os, Module};

use super::code::{Code, Owner};
use crate::platform::Handle;

const WORD: usize = size_of::<usize>();

#[derive(Clone, Copy)]
pub struct RawTable {
    address: usize,
    /// How many slots can be read. The table may end sooner, unless its length was stated.
    readable: usize,
    stated: bool,
}

impl RawTable {
    /// The table at `address`, of `slots` slots if its owner said so. `None` if nothing is there.
    pub fn at(address: usize, slots: Option<usize>) -> Option<Self> {
        let wanted = slots.map_or(SLOTS, |slots| slots.min(SLOTS));
        let readable = os::readable_length(address, wanted * WORD) / WORD;
        (readable > 0 && address.is_multiple_of(WORD)).then_some(Self {
            address,
            readable,
            stated: slots.is_some(),
        })
    }

    /// The first word of `object`, if that can be read.
    pub(crate) fn address_in(object: Handle) -> Option<usize> {
        let object = Self::at(object.as_ptr().addr(), Some(1))?;
        Some(object.word(0).map_or(0, RawFn::address))
    }

    pub(crate) fn get(self, slot: Slot) -> Option<RawFn> {
        self.word(slot as usize)
    }

    pub(crate) fn is_tagged_at(self, slot: Slot) -> bool {
        self.get(slot).is_some_and(|word| word.address() == ICD2_TAG)
    }

    /// The function in `slot`, mended if it was interposed.
    pub(crate) fn function(self, slot: Slot, code: &mut Code<'_>) -> Option<RawFn> {
        code.genuine(self.get(slot)?, slot.name())
    }

    /// All functions of a table that belongs to a platform of `version`.
    ///
    /// A table has no length. It is trusted as far as its version reaches. Some 1.x drivers fill
    /// later slots, and programs use them; so reading goes on while the words are NULL or the
    /// driver's own code. That is a heuristic: what follows a table could look the same.
    pub(crate) fn functions(self, version: Version, code: &mut Code<'_>) -> Slots {
        let is_promised = |slot: &Slot| slot.core_since().is_some_and(|since| since <= version);
        let last_promised = Slot::all().rfind(is_promised);
        let mut functions = [None; SLOTS];
        for slot in Slot::all() {
            let trusted = self.stated || Some(slot) <= last_promised;
            // Tables that end after 3.0 are common, so nothing is guessed beyond that.
            if !trusted && slot.core_since() > Some(Version(3, 0)) {
                break;
            }
            let Some(word) = self.get(slot) else { continue };
            match code.owner(word) {
                Owner::Nobody | Owner::Other if !trusted => break,
                _ => functions[slot as usize] = code.genuine(word, slot.name()),
            }
        }
        functions
    }

    fn word(self, index: usize) -> Option<RawFn> {
        let start = ptr::with_exposed_provenance::<Option<RawFn>>(self.address);
        // SAFETY: the word is aligned and was found readable, and any bits are an `Option<RawFn>`.
        // The read is volatile because it may lie beyond the object that `address` points into.
        (index < self.readable).then(|| unsafe { start.wrapping_add(index).read_volatile() })?
    }
}

/// Whether `handle` begins with something like a dispatch table. It may be any number.
#[cold]
pub fn is_icd_object(handle: Handle) -> bool {
    RawTable::address_in(handle).and_then(|table| RawTable::at(table, Some(2))).is_some_and(
        |table| {
            let is_function = |word: RawFn| {
                Module::containing(word.address())
                    .is_some_and(|module| module.has_code_at(word.address()))
            };
            table.is_tagged_at(Slot::clGetPlatformIDs)
                || table.get(Slot::clGetPlatformInfo).is_some_and(is_function)
        },
    )
}
