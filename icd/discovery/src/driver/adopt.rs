//! Checking a driver's platforms, and giving each a complete table.

use std::ffi::CStr;
use std::sync::Arc;

use clmux_dispatch::types::*;
use clmux_dispatch::{DriverTable, Lifetime, RawFn, SLOTS, STUBS, Slot, Slots, Table, Version};

use super::entry_points::{Driver, Interface};
use super::raw_table::RawTable;
use crate::platform::{
    DriverKind, DriverName, Extensions, Functions, Handle, Platform, PlatformInfo, Precedence,
    query,
};
use crate::rejection::Rejection;

pub const GET_FUNCTION: &CStr = c"clIcdGetFunctionAddressForPlatformKHR";
pub const SET_DATA: &CStr = c"clIcdSetPlatformDispatchDataKHR";

/// What a table library offers beyond its table.
const PATCHED: [&CStr; 3] = [
    c"clEnqueueAcquireExternalMemObjectsKHR",
    c"clEnqueueReleaseExternalMemObjectsKHR",
    c"clImportMemoryARM",
];

/// A core function, and the extension's function that it was made from. Intel's CPU runtime claims
/// the version of the first, and has only the second.
const PROMOTED: (Slot, &CStr) =
    (Slot::clGetKernelSuggestedLocalWorkSize, c"clGetKernelSuggestedLocalWorkSizeKHR");

pub type GetFunction = unsafe extern "system" fn(cl_platform_id, *const c_char) -> *mut c_void;
pub type SetData = unsafe extern "system" fn(cl_platform_id, *const Table) -> cl_int;

/// How a driver's platforms are adopted.
pub struct AdoptOptions<'a> {
    pub name: &'a DriverName,
    pub precedence: Precedence,
    pub lifetime: Lifetime,
    pub assume_icd_extension: bool,
}

/// A driver that gave at least one platform.
pub struct AcceptedDriver {
    pub platforms: Vec<PlatformInfo>,
    /// Why its other platforms were refused; each reason once.
    pub refusals: Vec<Rejection>,
}

impl Driver<'_> {
    /// Adopts each platform that passes `claim`. If none is left, the first reason is the error.
    pub fn adopt_all(
        &mut self,
        options: &AdoptOptions<'_>,
        mut claim: impl FnMut(Handle) -> Result<(), Rejection>,
    ) -> Result<(Vec<Platform>, AcceptedDriver), Rejection> {
        let handles = self.handles()?;
        let (mut platforms, mut refusals) = (Vec::new(), Vec::new());
        for &handle in &handles {
            match claim(handle).and_then(|()| self.adopt(handle, &handles, options)) {
                Ok(platform) => platforms.push(platform),
                Err(refusal) if refusals.contains(&refusal) => {}
                Err(refusal) => refusals.push(refusal),
            }
        }
        if platforms.is_empty() {
            return Err(refusals.swap_remove(0));
        }
        let infos = platforms.iter().map(|platform| platform.about.clone()).collect();
        Ok((platforms, AcceptedDriver { platforms: infos, refusals }))
    }

    /// Adopts `handle`, one of this driver's `handles`.
    fn adopt(
        &mut self,
        handle: Handle,
        handles: &[Handle],
        options: &AdoptOptions<'_>,
    ) -> Result<Platform, Rejection> {
        let (kind, functions) = match self.interface {
            Interface::Plain if handle.as_ptr().is_null() => return Err(Rejection::NullPlatform),
            Interface::Plain => (DriverKind::Plain, Functions::Plain(self.exported_table().into())),
            Interface::Icd | Interface::Table(_) => {
                let (kind, table) = self.register(handle, handles, options.lifetime)?;
                (kind, Functions::Registered(table))
            }
        };
        let table = functions.table();
        // SAFETY: this is the platform's own table.
        let text = |query| unsafe { query::text(table.clGetPlatformInfo, handle, query) };
        let checked = !options.assume_icd_extension && matches!(self.interface, Interface::Icd);
        let refusal = match checked.then(|| text(CL_PLATFORM_EXTENSIONS)) {
            Some(None) => Some(Rejection::MutePlatform),
            Some(Some(list)) if !list.contains("cl_khr_icd") => Some(Rejection::NoIcdExtension),
            _ => None,
        };
        if let Some(refusal) = refusal {
            functions.withdraw();
            return Err(refusal);
        }

        let text = |query| text(query).unwrap_or_default();
        let patched =
            if matches!(self.interface, Interface::Table(_)) { &PATCHED[..] } else { &[] };
        Ok(Platform {
            handle,
            driver: options.name.clone(),
            about: PlatformInfo {
                name: text(CL_PLATFORM_NAME),
                version: text(CL_PLATFORM_VERSION),
                kind,
            },
            devices: Vec::new(),
            identities: Vec::new(),
            was_asked: false,
            precedence: options.precedence,
            is_ordered_by_system: false,
            extensions: Extensions {
                suffix: if kind == DriverKind::Plain {
                    String::new()
                } else {
                    text(CL_PLATFORM_ICD_SUFFIX_KHR)
                },
                address_of: self.address_of,
                patched: patched
                    .iter()
                    .filter_map(|&name| Some((name, self.extension(name)?)))
                    .collect(),
            },
            functions: Arc::new(functions),
        })
    }

    /// The tags alone tell the generations apart: ANGLE has the ICD 2.0 helpers, and is no such driver.
    fn register(
        &mut self,
        handle: Handle,
        handles: &[Handle],
        lifetime: Lifetime,
    ) -> Result<(DriverKind, DriverTable), Rejection> {
        let key = RawTable::address_in(handle).ok_or(Rejection::NullPlatform)?;
        let pointed_at = RawTable::at(key, None).ok_or(Rejection::NullTable)?;
        let (kind, raw) = match self.interface {
            Interface::Table(given) => (DriverKind::TableLibrary, given),
            _ => (DriverKind::Icd1, pointed_at),
        };
        let has_tag = |slot| pointed_at.is_tagged_at(slot);
        match (has_tag(Slot::clGetPlatformIDs), has_tag(Slot::clUnloadCompiler)) {
            (false, false) => {
                let table = self.read_table(raw, key, handle, handles)?;
                Ok((kind, DriverTable::register(key, false, lifetime, table)))
            }
            (true, true) => Ok((DriverKind::Icd2, self.register_icd2(handle, key, lifetime)?)),
            _ => Err(Rejection::MalformedIcd2("only one of its two tags is set")),
        }
    }

    fn read_table(
        &mut self,
        raw: RawTable,
        key: usize,
        handle: Handle,
        handles: &[Handle],
    ) -> Result<Table, Rejection> {
        let info =
            raw.function(Slot::clGetPlatformInfo, &mut self.code).ok_or(Rejection::MutePlatform)?;
        self.code.extend_to(info);
        // Objects cannot tell us which of the platforms with this table is theirs. So all get the
        // same one, as long as the newest of them needs.
        let sharers = handles
            .iter()
            .filter(|&&other| handles.len() == 1 || RawTable::address_in(other) == Some(key));
        // SAFETY: it came from that function's slot, in these platforms' table.
        let texts = sharers
            .filter_map(|&sharer| unsafe { query::text(info.cast(), sharer, CL_PLATFORM_VERSION) });
        let version = texts.filter_map(|text| query::version(&text)).max().unwrap_or(Version(1, 0));

        let mut functions = raw.functions(version, &mut self.code);
        if matches!(self.interface, Interface::Table(_)) {
            for slot in Slot::all().filter(|slot| slot.core_since().is_none()) {
                let function = &mut functions[slot as usize];
                *function = function.or_else(|| self.extension(slot.name()));
            }
        }
        if PROMOTED.0.core_since() <= Some(version) {
            self.fill_promoted(&mut functions, handle);
        }
        Ok(completed(&functions))
    }

    fn fill_promoted(&mut self, functions: &mut Slots, platform: Handle) {
        let (slot, name) = PROMOTED;
        if functions[slot as usize].is_some() {
            return;
        }
        let for_platform = functions[Slot::clGetExtensionFunctionAddressForPlatform as usize];
        // SAFETY: that slot's function has this type, and the platform is this driver's.
        let found = for_platform.and_then(|get| unsafe {
            RawFn::new(get.cast::<GetFunction>()(platform.as_ptr(), name.as_ptr()))
        });
        let found = found.and_then(|function| self.code.genuine(function, name));
        functions[slot as usize] = found.or_else(|| self.extension(name));
    }

    fn register_icd2(
        &mut self,
        handle: Handle,
        key: usize,
        lifetime: Lifetime,
    ) -> Result<DriverTable, Rejection> {
        let mut helper = |name| self.extension(name).or_else(|| self.code.exported(name));
        let malformed = Rejection::MalformedIcd2;
        let get = helper(GET_FUNCTION)
            .ok_or(malformed("it has no clIcdGetFunctionAddressForPlatformKHR"))?;
        let set = helper(SET_DATA).ok_or(malformed("it has no clIcdSetPlatformDispatchDataKHR"))?;
        // SAFETY: the ICD extension gives the functions of these names these types.
        let (get, set): (GetFunction, SetData) = unsafe { (get.cast(), set.cast()) };

        let mut functions = by_name(|name| {
            // SAFETY: the platform is this driver's, and the name a C string.
            let function = RawFn::new(unsafe { get(handle.as_ptr(), name.as_ptr()) })?;
            self.code.genuine(function, name)
        });
        functions[Slot::clGetPlatformInfo as usize].ok_or(Rejection::MutePlatform)?;
        self.fill_promoted(&mut functions, handle);
        let table = DriverTable::register(key, true, lifetime, completed(&functions));
        // SAFETY: the data stays readable for the life of the process.
        if unsafe { set(handle.as_ptr(), table.dispatch_data()) } != CL_SUCCESS {
            table.withdraw();
            return Err(malformed("it refused its dispatch data"));
        }
        Ok(table)
    }

    fn exported_table(&mut self) -> Table {
        completed(&by_name(|name| self.code.exported(name)))
    }
}

fn by_name(mut find: impl FnMut(&CStr) -> Option<RawFn>) -> Slots {
    let mut functions = [None; SLOTS];
    Slot::all().for_each(|slot| functions[slot as usize] = find(slot.name()));
    functions
}

fn completed(functions: &Slots) -> Table {
    // SAFETY: in this file, each function was found by its slot, or by a name with its slot's type.
    unsafe { STUBS.overlaid(functions) }
}
