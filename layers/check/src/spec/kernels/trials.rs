//! Learning what an argument takes, where no declaration says so, by trying values on a kernel of
//! the layer's own. Drivers tell the program of each refusal, so this is only for a suspected mistake.

use std::ffi::CString;

use clmux_kit::args::CreateKernel;
use clmux_kit::cl::*;
use clmux_kit::{Driver, Kernel, Mem, Retained};

use crate::model::Tracked;

/// The largest argument whose size is found.
const LARGEST: usize = 4096;

/// Whether an argument is surely an object, and no number of a handle's size.
pub(super) fn takes_object(driver: Driver, kernel: &Tracked, index: u32) -> bool {
    twin_of(driver, kernel).is_some_and(|twin| {
        // A number takes any bytes, and only a pointer can do without them. The order matters, since
        // rusticl crashes on NULL for an image.
        match driver.clear_argument(*twin, index, size_of::<Mem>()) {
            Ok(()) => driver.null_argument(*twin, index).is_ok(),
            Err(status) => matches!(status, CL_INVALID_MEM_OBJECT | CL_INVALID_ARG_VALUE),
        }
    })
}

/// The size of an argument, if the driver takes just one. PoCL takes several for a binary's.
pub(in crate::spec) fn only_size(driver: Driver, kernel: &Tracked, index: u32) -> Option<usize> {
    let twin = twin_of(driver, kernel)?;
    let is_taken =
        |&size: &usize| driver.clear_argument(*twin, index, size) != Err(CL_INVALID_ARG_SIZE);
    let least = (1..=LARGEST).find(is_taken)?;
    (least + 1..=2 * least).find(is_taken).is_none().then_some(least)
}

fn twin_of(driver: Driver, kernel: &Tracked) -> Option<Retained<Kernel>> {
    let name = CString::new(kernel.label.as_deref()?).ok()?;
    let program = kernel.parent.as_ref()?.handle.cast();
    driver.create(CreateKernel { program, kernel_name: name.as_c_str().into() }).ok()
}
