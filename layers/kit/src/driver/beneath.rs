//! The functions of the next layer or of the loader.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use clmux_dispatch::{SLOTS, Slot, Table};

use crate::api::signature::Words;
use crate::generated::functions::Function;
use crate::generated::signatures::INVOKERS;

/// The loader may change it at exit, when it takes the layers beneath away.
static BENEATH: [AtomicPtr<c_void>; SLOTS] = [const { AtomicPtr::new(null_mut()) }; SLOTS];

pub(crate) fn set_beneath(table: &Table) {
    Slot::all().for_each(|slot| BENEATH[slot as usize].store(table.get(slot).as_ptr(), Release));
}

/// A function, and where calls of it go on to.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) function: Function,
    address: *mut c_void,
}

impl Target {
    /// `None` for a function that has no slot.
    #[inline(always)]
    pub(crate) fn beneath(function: Function) -> Option<Self> {
        Some(Self { function, address: BENEATH.get(function as usize)?.load(Acquire) })
    }

    /// # Safety
    /// `address` is a driver's or a layer's function with the signature of `function`.
    pub(crate) unsafe fn fetched(function: Function, address: *mut c_void) -> Self {
        Self { function, address }
    }

    #[inline(always)]
    pub(crate) fn address(self) -> *mut c_void {
        self.address
    }

    /// # Safety
    /// `words` keep the function's contract, and the layer has been initialised.
    #[inline]
    pub(crate) unsafe fn invoke(self, words: &Words) -> u64 {
        // SAFETY: the address has the function's signature, which is also the invoker's.
        unsafe { INVOKERS[self.function as usize](self.address, words) }
    }
}
