//! The functions of Windows that cannot be imported: some editions lack them, or their DLL is too
//! costly to load into every process.

use std::ffi::{CStr, c_void};
use std::mem;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::SystemInformation::IMAGE_FILE_MACHINE_ARM64;
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::core::BOOL;

use super::library::{Library, system32};
use crate::types::Binding;

/// An open DLL from System32. Dropping it closes it.
pub struct SystemLibrary(Library);

impl SystemLibrary {
    pub fn open(name: &str) -> Option<Self> {
        // SAFETY: System32 holds the system's own code, which any process may load.
        unsafe { Library::open(&system32()?.join(name), Binding::Usual) }.ok().map(Self)
    }

    /// # Safety
    /// `F` is the type of a pointer to that function, and is not called once this DLL is closed.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the sizes match, and the address is that of a function of this type.
        self.0.symbol(name).map(|address| unsafe { mem::transmute_copy(&address) })
    }

    /// Keeps the DLL mapped for the life of the process.
    pub fn pin(self) {
        self.0.pin();
    }
}

/// Whether the machine is an Arm one, whatever this program is built for.
pub fn is_arm_machine() -> bool {
    type IsWow64Process2 = unsafe extern "system" fn(HANDLE, *mut u16, *mut u16) -> BOOL;
    let Some(kernel32) = SystemLibrary::open("kernel32.dll") else { return false };
    let (mut process, mut machine) = (0, 0);
    // SAFETY: the type is that of wow64apiset.h, and there is room for the answers. Windows has
    // had the function for as long as it has run on Arm64.
    unsafe {
        let ask = kernel32.function::<IsWow64Process2>(c"IsWow64Process2");
        ask.map(|ask| ask(GetCurrentProcess(), &mut process, &mut machine));
    }
    machine == IMAGE_FILE_MACHINE_ARM64
}
