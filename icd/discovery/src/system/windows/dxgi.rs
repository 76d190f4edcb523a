//! The order of the adapters in DXGI, which puts first the GPU that the user chose for the program.
//!
//! `windows-sys` has no COM interfaces, so the three methods are declared here, from dxgi.h.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use clmux_os::SystemLibrary;
use windows_sys::Win32::Foundation::LUID;
use windows_sys::core::{GUID, HRESULT};

use super::graphics_kernel::AdapterId;

const IID_FACTORY: GUID = GUID::from_u128(0x7b7166ec_21c7_44ae_b21a_c9ae321ae369);

type CreateFactory = unsafe extern "system" fn(*const GUID, *mut *mut c_void) -> HRESULT;

/// The start of a DXGI object's table of methods. `Own` is what follows those of `IDXGIObject`.
#[repr(C)]
struct Methods<Own> {
    _query_interface_and_add_ref: [usize; 2],
    release: unsafe extern "system" fn(*mut c_void) -> u32,
    _of_every_object: [usize; 4],
    own: Own,
}

#[repr(C)]
struct Factory {
    enum_adapters: unsafe extern "system" fn(*mut c_void, u32, *mut *mut c_void) -> HRESULT,
}

#[repr(C)]
struct Adapter {
    _enum_outputs: usize,
    get_desc: unsafe extern "system" fn(*mut c_void, *mut Description) -> HRESULT,
}

/// `DXGI_ADAPTER_DESC`
#[repr(C)]
struct Description {
    name: [u16; 128],
    pci_ids: [u32; 4],
    memory_sizes: [usize; 3],
    luid: LUID,
}

/// A reference to a DXGI object. Dropping it releases it.
struct Object<Own>(NonNull<*const Methods<Own>>);

impl<Own> Object<Own> {
    /// # Safety
    /// If `create` succeeds, it has stored a new reference to an object with these methods.
    unsafe fn from(create: impl FnOnce(*mut *mut c_void) -> HRESULT) -> Option<Self> {
        let mut object = ptr::null_mut();
        let succeeded = create(&mut object) >= 0;
        NonNull::new(object.cast()).filter(|_| succeeded).map(Self)
    }

    fn methods(&self) -> &Methods<Own> {
        // SAFETY: a COM object begins with a pointer to its methods, and our reference keeps it.
        unsafe { &*self.0.read() }
    }

    fn this(&self) -> *mut c_void {
        self.0.as_ptr().cast()
    }
}

impl<Own> Drop for Object<Own> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and is released once.
        unsafe { (self.methods().release)(self.this()) };
    }
}

impl Object<Factory> {
    fn adapter(&self, index: u32) -> Option<Object<Adapter>> {
        let enumerate = self.methods().own.enum_adapters;
        // SAFETY: `EnumAdapters` stores a new reference to an `IDXGIAdapter`.
        unsafe { Object::from(|adapter| enumerate(self.this(), index, adapter)) }
    }
}

impl Object<Adapter> {
    fn id(&self) -> Option<AdapterId> {
        let luid = LUID::default();
        let mut about = Description { name: [0; _], pci_ids: [0; _], memory_sizes: [0; _], luid };
        // SAFETY: there is room for a `DXGI_ADAPTER_DESC`.
        let result = unsafe { (self.methods().own.get_desc)(self.this(), &mut about) };
        (result >= 0).then(|| about.luid.into())
    }
}

/// `None` where DXGI is missing or will not answer, as it will not within a `DllMain`.
pub(super) fn adapter_order() -> Option<Vec<AdapterId>> {
    // It is closed again, or a program that has a dxgi.dll of its own would later be given this one.
    let dxgi = SystemLibrary::open("dxgi.dll")?;
    // SAFETY: the type is that of dxgi.h, and with this IID it stores an `IDXGIFactory`. Every
    // object is dropped before `dxgi` is.
    let factory: Object<Factory> = unsafe {
        let create = dxgi.function::<CreateFactory>(c"CreateDXGIFactory")?;
        Object::from(|factory| create(&IID_FACTORY, factory))?
    };
    let adapters = (0..).map_while(|index| factory.adapter(index));
    Some(adapters.filter_map(|adapter| adapter.id()).collect())
}
