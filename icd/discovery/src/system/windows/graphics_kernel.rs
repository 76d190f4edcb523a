//! Asking the graphics kernel for a value in each adapter's key.
//!
//! The key of a paravirtualised GPU lies on the host. Only the kernel can read it, and turn the
//! host's paths into those under which this machine sees the files.

use std::ffi::OsString;
use std::mem::offset_of;
use std::{ptr, slice};

use clmux_os::{SystemLibrary, wide};
use windows_sys::Wdk::Graphics::Direct3D::{
    D3DDDI_QUERYREGISTRY_ADAPTERKEY, D3DDDI_QUERYREGISTRY_INFO as Query,
    D3DDDI_QUERYREGISTRY_STATUS_BUFFER_OVERFLOW, D3DDDI_QUERYREGISTRY_STATUS_SUCCESS,
    D3DKMT_ADAPTERINFO, D3DKMT_CLOSEADAPTER, D3DKMT_ENUMADAPTERS2, D3DKMT_QUERYADAPTERINFO,
    KMTQAITYPE_QUERYREGISTRY,
};
use windows_sys::Win32::Foundation::{LUID, NTSTATUS};
use windows_sys::Win32::System::Registry::{REG_MULTI_SZ, REG_SZ};

use super::key::first_string;

/// The bit of `D3DDDI_QUERYREGISTRY_FLAGS`.
const TRANSLATE_PATH: u32 = 1;

/// The number by which both the kernel and DXGI know an adapter.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct AdapterId(i32, u32);

impl From<LUID> for AdapterId {
    fn from(luid: LUID) -> Self {
        Self(luid.HighPart, luid.LowPart)
    }
}

/// Each adapter that has a path under this name, in the kernel's order.
pub(super) fn paths_named(value: &str) -> Vec<(AdapterId, OsString)> {
    let Some(kernel) = Kernel::open() else { return Vec::new() };
    let paths = kernel.open_adapters().into_iter().filter_map(|adapter| {
        // The kernel refuses a value of another type than the one asked for, and vendors use both.
        let mut kinds = [REG_SZ, REG_MULTI_SZ].into_iter();
        let path = kinds.find_map(|kind| kernel.read_path(&adapter, value, kind));
        kernel.close(&adapter);
        Some((adapter.AdapterLuid.into(), path?))
    });
    paths.collect()
}

struct Kernel {
    enumerate: unsafe extern "system" fn(*mut D3DKMT_ENUMADAPTERS2) -> NTSTATUS,
    query: unsafe extern "system" fn(*mut D3DKMT_QUERYADAPTERINFO) -> NTSTATUS,
    close: unsafe extern "system" fn(*const D3DKMT_CLOSEADAPTER) -> NTSTATUS,
}

impl Kernel {
    fn open() -> Option<Self> {
        // Wine has no such drivers, and with gdi32 loaded late, its 32-bit version 8 can crash a
        // program that has several threads.
        if clmux_os::is_wine() {
            return None;
        }
        let gdi32 = SystemLibrary::open("gdi32.dll")?;
        // SAFETY: the types are those of d3dkmthk.h, and the DLL is pinned below.
        let find = || unsafe {
            Some(Self {
                enumerate: gdi32.function(c"D3DKMTEnumAdapters2")?,
                query: gdi32.function(c"D3DKMTQueryAdapterInfo")?,
                close: gdi32.function(c"D3DKMTCloseAdapter")?,
            })
        };
        let kernel = find();
        // Every GPU's driver is about to load it again.
        gdi32.pin();
        kernel
    }

    fn open_adapters(&self) -> Vec<D3DKMT_ADAPTERINFO> {
        let mut list = D3DKMT_ENUMADAPTERS2 { NumAdapters: 0, pAdapters: ptr::null_mut() };
        // SAFETY: given no array, it writes only the most adapters that there can ever be.
        if unsafe { (self.enumerate)(&mut list) } < 0 || list.NumAdapters == 0 {
            return Vec::new();
        }
        let mut adapters = vec![D3DKMT_ADAPTERINFO::default(); list.NumAdapters as usize];
        list.pAdapters = adapters.as_mut_ptr();
        // SAFETY: the array has room for `NumAdapters`.
        let is_filled = unsafe { (self.enumerate)(&mut list) } >= 0;
        adapters.truncate(if is_filled { list.NumAdapters as usize } else { 0 });
        adapters
    }

    fn close(&self, adapter: &D3DKMT_ADAPTERINFO) {
        // SAFETY: it only reads the request.
        unsafe { (self.close)(&D3DKMT_CLOSEADAPTER { hAdapter: adapter.hAdapter }) };
    }

    fn read_path(&self, adapter: &D3DKMT_ADAPTERINFO, value: &str, kind: u32) -> Option<OsString> {
        let mut answer = self.ask(adapter, value, kind, 0)?;
        if answer[0].Status == D3DDDI_QUERYREGISTRY_STATUS_BUFFER_OVERFLOW {
            answer = self.ask(adapter, value, kind, answer[0].OutputValueSize as usize)?;
        }
        // SAFETY: these are the vector's own bytes, all initialised and aligned for `u64`.
        let units = unsafe {
            slice::from_raw_parts(answer.as_ptr().cast::<u16>(), size_of_val(&*answer) / 2)
        };
        let text = &units[offset_of!(Query, Anonymous) / 2..];
        first_string(text).filter(|_| answer[0].Status == D3DDDI_QUERYREGISTRY_STATUS_SUCCESS)
    }

    /// The answer begins in the first item's last field, and runs on into at least `room` bytes.
    fn ask(
        &self,
        adapter: &D3DKMT_ADAPTERINFO,
        value: &str,
        kind: u32,
        room: usize,
    ) -> Option<Vec<Query>> {
        let mut buffer = vec![Query::default(); 1 + room.div_ceil(size_of::<Query>())];
        let (query, name) = (&mut buffer[0], wide(value));
        query.QueryType = D3DDDI_QUERYREGISTRY_ADAPTERKEY;
        query.QueryFlags.Anonymous.Value = TRANSLATE_PATH;
        query.ValueName[..name.len()].copy_from_slice(&name);
        query.ValueType = kind;
        let mut request = D3DKMT_QUERYADAPTERINFO {
            hAdapter: adapter.hAdapter,
            Type: KMTQAITYPE_QUERYREGISTRY,
            pPrivateDriverData: buffer.as_mut_ptr().cast(),
            PrivateDriverDataSize: (size_of::<Query>() + room).try_into().ok()?,
        };
        // SAFETY: the buffer has at least the size given.
        (unsafe { (self.query)(&mut request) } >= 0).then_some(buffer)
    }
}
