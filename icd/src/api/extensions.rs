//! Finding functions by name.

use std::ffi::CStr;
use std::ptr;

use clmux_discovery::driver::{GET_FUNCTION, SET_DATA};
use clmux_dispatch::types::*;
use clmux_dispatch::{NEWEST_TEXT, RawFn, Slot, answer, c_string, extension_entry};

use super::target::Target;
use super::{as_driver, sharing};
use crate::embedded;
use crate::generated::platform_calls::WITH_DEFAULT_PLATFORM;
use crate::host::settings;
use crate::listing::{self, Listing};

const LOADER_INFO: &CStr = c"clGetICDLoaderInfoOCLICD";
/// How the names of the functions of `cl_khr_icd` begin.
const FOR_LOADERS: &[u8] = b"clIcd";

/// False for the names that a program asks for before it registers a driver, and for those that
/// another loader asks for when we are its driver.
pub(crate) fn needs_discovery(name: &CStr) -> bool {
    let as_driver = as_driver::platforms().iter().any(|platform| {
        platform.extensions.patched(name).is_some() || platform.extensions.has_suffix_of(name)
    });
    !is_never_a_drivers(name) && !as_driver
}

fn is_never_a_drivers(name: &CStr) -> bool {
    let bytes = name.to_bytes();
    bytes.starts_with(FOR_LOADERS)
        || bytes.starts_with(b"clmux")
        || Slot::named(name).is_some_and(|slot| slot.core_since().is_some())
}

pub(super) unsafe extern "system" fn get_address(name: *const c_char) -> *mut c_void {
    // SAFETY: the OpenCL contract.
    let Some(name) = (unsafe { c_string(name) }) else { return ptr::null_mut() };
    let found = for_programs(name).or_else(|| for_loaders(name)).or_else(|| {
        if is_never_a_drivers(name) {
            return None;
        }
        let in_table = Slot::named(name).and_then(extension_entry);
        in_table.or_else(|| Some(heeding_the_choice(name, from_any_driver(name)?)))
    });
    found.map_or(ptr::null_mut(), RawFn::as_ptr)
}

/// The first platform's answer. Bindings ask for names when they are imported, before a program
/// forks, so the platforms are put in order only if that decides the answer.
fn from_any_driver(name: &CStr) -> Option<RawFn> {
    let listing = listing::in_any_order();
    let mut found = answers(&listing, name);
    let first = found.next()?;
    let chooses = || settings::current().devices.is_active();
    if listing.is_ordered || listing.all.is_empty() || !chooses() && found.all(|it| it == first) {
        return Some(first);
    }
    answers(&listing::ordered(), name).next()
}

fn answers(listing: &Listing, name: &CStr) -> impl Iterator<Item = RawFn> {
    let listed = listing.visible.iter().map(|visible| &*visible.platform);
    let platforms = listed.chain(as_driver::platforms());
    let patched = platforms.clone().filter_map(|platform| platform.extensions.patched(name));
    let by_suffix = platforms.filter(|platform| platform.extensions.has_suffix_of(name));
    patched.chain(by_suffix.filter_map(|platform| platform.extension(name)))
}

pub(super) unsafe extern "system" fn get_address_for_platform(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the OpenCL contract.
    let name = unsafe { c_string(name) };
    let listing = listing::for_platform(platform);
    let target = Target::named_or_default(&listing, platform);
    let found = name.zip(target).and_then(|(name, target)| for_platform(target, name));
    found.map_or(ptr::null_mut(), RawFn::as_ptr)
}

fn for_platform(target: Target<'_>, name: &CStr) -> Option<RawFn> {
    // With these a program could take the platform from us. Loaders ask for them with no platform.
    if name.to_bytes().starts_with(FOR_LOADERS) {
        return None;
    }
    // The table's extension functions go through us, so that layers see them, if they can.
    match Slot::named(name).and_then(|slot| Some((slot, extension_entry(slot)?))) {
        Some((slot, entry)) if target.lacks(slot) => target.extension(name).or(Some(entry)),
        Some((_, entry)) => Some(entry),
        None => for_programs(name)
            .or_else(|| target.listed?.platform.extensions.patched(name))
            .or_else(|| Some(heeding_the_choice(name, target.extension(name)?))),
    }
}

/// A driver's `function`, or ours in its place if it would list devices that are hidden.
fn heeding_the_choice(name: &CStr, function: RawFn) -> RawFn {
    let ours = sharing::makers_query(name).filter(|_| settings::current().devices.is_active());
    ours.unwrap_or(function)
}

fn for_programs(name: &CStr) -> Option<RawFn> {
    if name == LOADER_INFO {
        RawFn::new(get_loader_info as *mut c_void)
    } else {
        embedded::function(name)
    }
}

/// What another loader asks of a driver.
fn for_loaders(name: &CStr) -> Option<RawFn> {
    RawFn::new(match name {
        _ if name == c"clIcdGetPlatformIDsKHR" => as_driver::get_platform_ids as *mut c_void,
        _ if name == GET_FUNCTION => as_driver::get_function as *mut c_void,
        _ if name == SET_DATA => as_driver::set_dispatch_data as *mut c_void,
        _ if name == Slot::clGetPlatformInfo.name() => {
            WITH_DEFAULT_PLATFORM.clGetPlatformInfo as *mut c_void
        }
        _ => return None,
    })
}

/// `cl_loader_info`
unsafe extern "system" fn get_loader_info(
    query: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    const OCL_VERSION: cl_uint = 1;
    const VERSION: cl_uint = 2;
    const NAME: cl_uint = 3;
    const VENDOR: cl_uint = 4;
    let text = match query {
        OCL_VERSION => NEWEST_TEXT,
        VERSION => env!("CARGO_PKG_VERSION"),
        NAME => "clmux",
        VENDOR => "The clmux authors",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the extension's contract.
    unsafe { answer(&[text.as_bytes(), b"\0"].concat(), size, value, size_ret) }
}
