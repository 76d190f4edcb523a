//! Checking a driver's platforms, and giving each a complete table.

use std::ffi::CStr;
use std::ptr;

use clmux_dispatch::sync::leak;
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, Route, SLOTS, STUBS, Slot, Slots, Table, Tenure, Version};

use super::raw_table::RawTable;
use super::{Driver, Shape, query};
use crate::choice::DriverName;
use crate::platform::{Extensions, Precedence};
use crate::{About, Handle, Kind, Platform, Rejection};

pub(crate) const GET_FUNCTION: &CStr = c"clIcdGetFunctionAddressForPlatformKHR";
pub(crate) const SET_DATA: &CStr = c"clIcdSetPlatformDispatchDataKHR";

/// What a table library offers beyond its table.
const PATCHED: [&CStr; 3] = [
    c"clEnqueueAcquireExternalMemObjectsKHR",
    c"clEnqueueReleaseExternalMemObjectsKHR",
    c"clImportMemoryARM",
];

pub(crate) type GetFunction =
    unsafe extern "system" fn(cl_platform_id, *const c_char) -> *mut c_void;
pub(crate) type SetData = unsafe extern "system" fn(cl_platform_id, *const Table) -> cl_int;

/// The terms on which a driver's platforms are taken.
pub(crate) struct Terms<'a> {
    pub(crate) name: &'a DriverName,
    pub(crate) precedence: Precedence,
    pub(crate) tenure: Tenure,
    pub(crate) assume_icd_extension: bool,
}

impl Driver<'_> {
    /// Takes on `handle`, one of this driver's `handles`.
    pub(super) fn adopt(
        &mut self,
        handle: Handle,
        handles: &[Handle],
        terms: &Terms<'_>,
    ) -> Result<Platform, Rejection> {
        let (kind, route) = match self.shape {
            Shape::Plain if handle.as_ptr().is_null() => return Err(Rejection::NullPlatform),
            Shape::Plain => (Kind::Plain, None),
            Shape::Icd | Shape::Table(_) => {
                let (kind, route) = self.announce(handle, handles, terms.tenure)?;
                (kind, Some(route))
            }
        };
        let table = route.map_or_else(|| leak(self.exported_table()), Route::table);
        // SAFETY: this is the platform's own table.
        let text = |query| unsafe { query::text(table.clGetPlatformInfo, handle, query) };
        let checked = !terms.assume_icd_extension && matches!(self.shape, Shape::Icd);
        let refusal = match checked.then(|| text(CL_PLATFORM_EXTENSIONS)) {
            Some(None) => Some(Rejection::MutePlatform),
            Some(Some(list)) if !list.contains("cl_khr_icd") => Some(Rejection::NoIcdExtension),
            _ => None,
        };
        if let Some(refusal) = refusal {
            route.inspect(|route| route.withdraw());
            return Err(refusal);
        }

        let text = |query| text(query).unwrap_or_default();
        let patched = if matches!(self.shape, Shape::Table(_)) { &PATCHED[..] } else { &[] };
        Ok(Platform {
            handle,
            driver: terms.name.clone(),
            about: About { name: text(CL_PLATFORM_NAME), version: text(CL_PLATFORM_VERSION), kind },
            devices: Vec::new(),
            was_asked: false,
            precedence: terms.precedence,
            table,
            route,
            extensions: Extensions {
                suffix: if kind == Kind::Plain {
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
        })
    }

    /// The tags alone tell the generations apart: ANGLE has the ICD 2.0 helpers, and is no such driver.
    fn announce(
        &mut self,
        handle: Handle,
        handles: &[Handle],
        tenure: Tenure,
    ) -> Result<(Kind, &'static Route), Rejection> {
        let key = RawTable::address_in(handle).ok_or(Rejection::NullPlatform)?;
        let pointed_at = RawTable::at(key, None).ok_or(Rejection::NullTable)?;
        let (kind, raw) = match self.shape {
            Shape::Table(given) => (Kind::TableLibrary, given),
            _ => (Kind::Icd1, pointed_at),
        };
        let has_tag = |slot| pointed_at.is_tagged_at(slot);
        match (has_tag(Slot::clGetPlatformIDs), has_tag(Slot::clUnloadCompiler)) {
            (false, false) => {
                let table = self.read_table(raw, key, handles)?;
                Ok((kind, Route::announce(key, false, tenure, table)))
            }
            (true, true) => Ok((Kind::Icd2, self.announce_icd2(handle, key, tenure)?)),
            _ => Err(Rejection::MalformedIcd2("only one of its two tags is set")),
        }
    }

    fn read_table(
        &mut self,
        raw: RawTable,
        key: usize,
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
        if matches!(self.shape, Shape::Table(_)) {
            for slot in Slot::all().filter(|slot| slot.core_since().is_none()) {
                let function = &mut functions[slot as usize];
                *function = function.or_else(|| self.extension(slot.name()));
            }
        }
        Ok(completed(&functions))
    }

    fn announce_icd2(
        &mut self,
        handle: Handle,
        key: usize,
        tenure: Tenure,
    ) -> Result<&'static Route, Rejection> {
        let mut helper = |name| self.extension(name).or_else(|| self.code.exported(name));
        let malformed = Rejection::MalformedIcd2;
        let get = helper(GET_FUNCTION)
            .ok_or(malformed("it has no clIcdGetFunctionAddressForPlatformKHR"))?;
        let set = helper(SET_DATA).ok_or(malformed("it has no clIcdSetPlatformDispatchDataKHR"))?;
        // SAFETY: the ICD extension gives the functions of these names these types.
        let (get, set): (GetFunction, SetData) = unsafe { (get.cast(), set.cast()) };

        let functions = by_name(|name| {
            // SAFETY: the platform is this driver's, and the name a C string.
            let function = RawFn::new(unsafe { get(handle.as_ptr(), name.as_ptr()) })?;
            self.code.genuine(function, name)
        });
        functions[Slot::clGetPlatformInfo as usize].ok_or(Rejection::MutePlatform)?;
        let route = Route::announce(key, true, tenure, completed(&functions));
        // SAFETY: the table lives as long as the process.
        if unsafe { set(handle.as_ptr(), ptr::from_ref(route.table())) } != CL_SUCCESS {
            route.withdraw();
            return Err(malformed("it refused its dispatch data"));
        }
        Ok(route)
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
    // SAFETY: in this file, each function was found by its slot or by its slot's name.
    unsafe { STUBS.overlaid(functions) }
}
