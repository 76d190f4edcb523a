//! From an open library, or a table, to platforms with complete tables.

mod adopt;
pub(crate) mod code;
pub(crate) mod query;
pub(crate) mod raw_table;
mod recognise;

use std::ffi::CStr;
use std::ptr;

pub(crate) use adopt::{GET_FUNCTION, GetFunction, SET_DATA, SetData, Terms};
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, signature};
use code::Code;
use raw_table::RawTable;

use crate::report::TakenDriver;
use crate::{Handle, Platform, Rejection};

/// The most platforms that one driver may claim.
pub(crate) const MAX_PLATFORMS: cl_uint = 256;

/// A driver's entry points.
pub(crate) struct Driver<'a> {
    shape: Shape,
    code: Code<'a>,
    /// `clGetExtensionFunctionAddress`
    address_of: Option<RawFn>,
    /// `clIcdGetPlatformIDsKHR`, or `clGetPlatformIDs`, which has the same type.
    list: RawFn,
}

/// Where a driver's functions come from.
#[derive(Clone, Copy)]
enum Shape {
    /// The table that each platform points at.
    Icd,
    /// This table.
    Table(RawTable),
    /// The library's symbols.
    Plain,
}

impl Driver<'_> {
    /// Takes on each platform that passes `claim`. If none is left, the first reason is the error.
    pub(crate) fn take(
        &mut self,
        terms: &Terms<'_>,
        mut claim: impl FnMut(Handle) -> Result<(), Rejection>,
    ) -> Result<(Vec<Platform>, TakenDriver), Rejection> {
        let handles = self.handles()?;
        let (mut platforms, mut refusals) = (Vec::new(), Vec::new());
        for &handle in &handles {
            match claim(handle).and_then(|()| self.adopt(handle, &handles, terms)) {
                Ok(platform) => platforms.push(platform),
                Err(refusal) if refusals.contains(&refusal) => {}
                Err(refusal) => refusals.push(refusal),
            }
        }
        if platforms.is_empty() {
            return Err(refusals.swap_remove(0));
        }
        let abouts = platforms.iter().map(|platform| platform.about.clone()).collect();
        Ok((platforms, TakenDriver { platforms: abouts, refusals }))
    }

    /// At least one platform handle, not yet checked.
    fn handles(&self) -> Result<Vec<Handle>, Rejection> {
        // SAFETY: both functions that `list` can be have this type.
        let list: signature::clGetPlatformIDs = unsafe { self.list.cast() };
        let check = |status| match status {
            CL_SUCCESS => Ok(()),
            CL_PLATFORM_NOT_FOUND_KHR => Err(Rejection::NoPlatforms),
            // This is how Intel's GPU driver says that the machine has no such GPU.
            CL_OUT_OF_HOST_MEMORY if self.code.has_file_named("igdrcl") => {
                Err(Rejection::NoPlatforms)
            }
            error => Err(Rejection::ListingFailed(error)),
        };
        let mut count = 0;
        // SAFETY: this asks for the count alone.
        check(unsafe { list(0, ptr::null_mut(), &mut count) })?;
        match count {
            0 => return Err(Rejection::NoPlatforms),
            1..=MAX_PLATFORMS => {}
            _ => return Err(Rejection::TooManyPlatforms(count)),
        }
        let mut handles = vec![ptr::null_mut(); count as usize];
        // SAFETY: there is room for `count`.
        check(unsafe { list(count, handles.as_mut_ptr(), ptr::null_mut()) })?;
        Ok(handles.into_iter().map(Handle::new).collect())
    }

    fn extension(&mut self, name: &CStr) -> Option<RawFn> {
        // SAFETY: that is what `address_of` holds.
        let function = unsafe { ask_for(self.address_of?, name) }?;
        self.code.genuine(function, name)
    }
}

/// # Safety
/// `address_of` is a `clGetExtensionFunctionAddress`.
pub(crate) unsafe fn ask_for(address_of: RawFn, name: &CStr) -> Option<RawFn> {
    // SAFETY: the caller's promise.
    RawFn::new(unsafe {
        address_of.cast::<signature::clGetExtensionFunctionAddress>()(name.as_ptr())
    })
}
