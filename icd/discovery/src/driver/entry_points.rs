//! A driver's entry points, and the first questions that are put to it.

use std::ffi::CStr;
use std::ptr;

use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, signature};

use super::code::Code;
use super::raw_table::RawTable;
use crate::platform::{Handle, query};
use crate::rejection::{MAX_PLATFORMS, Rejection};

/// A driver's entry points.
pub struct Driver<'a> {
    pub(super) interface: Interface,
    pub(super) code: Code<'a>,
    /// `clGetExtensionFunctionAddress`
    pub(super) address_of: Option<RawFn>,
    /// `clIcdGetPlatformIDsKHR`, or `clGetPlatformIDs`, which has the same type.
    pub(super) list: RawFn,
}

/// Where a driver's functions come from.
#[derive(Clone, Copy)]
pub(super) enum Interface {
    /// The table that each platform points at.
    Icd,
    /// This table.
    Table(RawTable),
    /// The library's symbols.
    Plain,
}

impl Driver<'_> {
    /// At least one platform handle, not yet checked.
    pub(super) fn handles(&self) -> Result<Vec<Handle>, Rejection> {
        // SAFETY: both functions that `list` can be have this type.
        let list: signature::clGetPlatformIDs = unsafe { self.list.cast() };
        let check = |status| match status {
            CL_SUCCESS => Ok(()),
            // NVIDIA's driver gives the second when `CUDA_VISIBLE_DEVICES` hides every GPU.
            CL_PLATFORM_NOT_FOUND_KHR | CL_DEVICE_NOT_FOUND => Err(Rejection::NoPlatforms),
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

    pub(super) fn extension(&mut self, name: &CStr) -> Option<RawFn> {
        // SAFETY: that is what `address_of` holds.
        let function = unsafe { query::extension(self.address_of?, name) }?;
        self.code.genuine(function, name)
    }
}
