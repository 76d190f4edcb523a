//! Answering queries as the driver would have without the guard zones.

use clmux_kit::args::{GetImageInfo, GetMemObjectInfo};
use clmux_kit::cl::*;
use clmux_kit::{Call, Driver, Item, Mem, Outcome};
use clmux_state::{HOST_ACCESS, KERNEL_ACCESS};

use super::buffers::Buffers;
use super::entry::{Entry, Guard};
use super::placement::{ALLOC_OR_COPY, Placement};

/// `None` leaves the query to the driver.
pub(crate) fn answer_query(buffers: &Buffers, call: &Call) -> Option<Outcome> {
    let GetMemObjectInfo { memobj, param_name: name, .. } = call.get()?;
    let driver = buffers.driver;
    let in_host_memory = |flags: u64| match name {
        CL_MEM_HOST_PTR => Some(answer(call, 0_usize)),
        CL_MEM_FLAGS => {
            let own = driver
                .info::<u64>(memobj, name)
                .ok()
                .filter(|own| own & CL_MEM_USE_HOST_PTR != 0)?;
            Some(answer(call, own & !CL_MEM_USE_HOST_PTR | flags & ALLOC_OR_COPY))
        }
        _ => None,
    };
    Some(match (buffers.entry(memobj)?, name) {
        (Entry::Guarded { guard, .. }, CL_MEM_PROPERTIES) if guard.has_empty_list => {
            answer(call, 0_u64)
        }
        (Entry::Guarded { guard, .. }, _) if guard.placement == Placement::HostMemory => {
            in_host_memory(guard.flags)?
        }
        (Entry::InHostMemory { flags }, _) => in_host_memory(flags)?,
        (Entry::Guarded { .. }, CL_MEM_ASSOCIATED_MEMOBJECT) => answer(call, Mem::NULL),
        (Entry::Guarded { .. }, CL_MEM_OFFSET) => answer(call, 0_usize),
        (Entry::Guarded { guard, .. }, CL_MEM_FLAGS) => {
            let flags = driver.info::<u64>(*guard.whole, name).ok()? | guard.flags & HOST_ACCESS;
            answer(call, flags & !needless_default(driver, &guard).unwrap_or(0))
        }
        (Entry::OnWhole { of, flags }, CL_MEM_FLAGS) if flags & KERNEL_ACCESS == 0 => {
            let needless = needless_default(driver, &*buffers.guard(of)?)?;
            answer(call, driver.info::<u64>(memobj, name).ok()? & !needless)
        }
        // The whole shows whether this driver counts sub-buffers as references.
        (Entry::Guarded { guard, has_dependents: true }, CL_MEM_REFERENCE_COUNT)
            if driver.info(*guard.whole, name) == Ok(1_u32) =>
        {
            let held = buffers.count_dependents(memobj) as u32;
            answer(call, driver.info::<u32>(memobj, name).ok()?.saturating_sub(held))
        }
        (Entry::OnWhole { of, .. }, CL_MEM_ASSOCIATED_MEMOBJECT) => answer(call, of),
        (Entry::OnWhole { of, .. }, CL_MEM_OFFSET) => {
            let start = buffers.guard(of)?.zones.start;
            answer(call, driver.info::<usize>(memobj, name).ok()?.checked_sub(start)?)
        }
        _ => return None,
    })
}

/// The same for `clGetImageInfo`.
pub(crate) fn answer_image_query(buffers: &Buffers, call: &Call) -> Option<Outcome> {
    let GetImageInfo { image, param_name, .. } = call.get()?;
    let Entry::OnWhole { of, .. } = buffers.entry(image)? else { return None };
    (param_name == CL_IMAGE_BUFFER)
        .then(|| call.whole_answer().map_or_else(Outcome::status, |_| answer(call, of)))
}

/// Some drivers add `CL_MEM_READ_WRITE` only where there is no flag at all. The whole may have none
/// where the program gave one, and a small buffer with the program's flags then tells.
fn needless_default(driver: Driver, guard: &Guard) -> Option<u64> {
    let flags = Some(guard.flags).filter(|&flags| flags != 0 && flags & !HOST_ACCESS == 0)?;
    let context = driver.info(*guard.whole, CL_MEM_CONTEXT).ok()?;
    let sample = driver.buffer(context, flags, 1).ok()?;
    Some(!driver.info::<u64>(*sample, CL_MEM_FLAGS).ok()? & CL_MEM_READ_WRITE)
}

fn answer<T: Item>(call: &Call, value: T) -> Outcome {
    call.answer(T::bytes_of(&[value]))
}
