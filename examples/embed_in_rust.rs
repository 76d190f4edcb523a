//! The three calls of `clmux.h` from Rust. They must be those of the library that the process has
//! loaded, so they are fetched from it: those in `clmux-icd` would serve a second loader.
//!
//! `embed-in-rust libdriver.so`

use std::error::Error;
use std::ffi::{c_char, c_void};
use std::{env, fs, ptr};

use cl3::platform;
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, STUBS, Table, answer};
use libloading::Library;

type GetAddress = unsafe extern "system" fn(*const c_char) -> Option<RawFn>;
type Register = unsafe extern "system" fn(*const c_char, *const c_void, usize) -> cl_int;
type Unregister = unsafe extern "system" fn(*const c_char) -> cl_int;

/// A whole driver: two functions, and a platform that begins with a pointer to its table.
static TABLE: Table =
    Table { clGetPlatformIDs: list_platforms, clGetPlatformInfo: platform_info, ..STUBS };
static PLATFORM: &Table = &TABLE;

unsafe extern "system" fn list_platforms(
    room: cl_uint,
    list: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: each pointer is NULL or writable.
    unsafe {
        if room > 0 {
            list.write(ptr::from_ref(&PLATFORM).cast_mut().cast());
        }
        if let Some(count) = count.as_mut() {
            *count = 1;
        }
    }
    CL_SUCCESS
}

unsafe extern "system" fn platform_info(
    _: cl_platform_id,
    query: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    match query {
        // SAFETY: the OpenCL contract.
        CL_PLATFORM_NAME => unsafe { answer(b"from the table\0", size, value, size_ret) },
        _ => CL_INVALID_VALUE,
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let image = fs::read(env::args_os().nth(1).ok_or("name a driver")?)?;
    let check = |status| if status == CL_SUCCESS { Ok(()) } else { Err(format!("error {status}")) };
    // SAFETY: the functions have the types that clmux.h gives them; the user vouches for the image.
    unsafe {
        let loader = Library::new(clmux_icd::os::LOADER_NAME)?;
        let get_address = loader.get::<GetAddress>("clGetExtensionFunctionAddress")?;
        let fetch =
            |name: &std::ffi::CStr| get_address(name.as_ptr()).ok_or("the loader is not clmux");
        let register_table: Register = fetch(c"clmuxRegisterTable")?.cast();
        let register_image: Register = fetch(c"clmuxRegisterImage")?.cast();
        let unregister: Unregister = fetch(c"clmuxUnregister")?.cast();

        check(register_table(c"table".as_ptr(), ptr::from_ref(&TABLE).cast(), size_of::<Table>()))?;
        print_platforms();
        check(register_image(c"image".as_ptr(), image.as_ptr().cast(), image.len()))?;
        print_platforms();
        check(unregister(c"table".as_ptr()))?;
        check(unregister(c"image".as_ptr()))?;
        print_platforms();
    }
    Ok(())
}

fn print_platforms() {
    let name =
        |platform| platform::get_platform_info(platform, CL_PLATFORM_NAME).map(String::from).ok();
    let names: Vec<_> =
        platform::get_platform_ids().into_iter().flatten().filter_map(name).collect();
    println!("{names:?}");
}
