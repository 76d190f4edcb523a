//! The large transfers that the device does by itself.
//!
//! With ordinary host memory the driver's thread does the copying, and made non-blocking, such a
//! transfer only moves to another thread and gets slower. Mapped memory is pinned.

use std::collections::BTreeMap;

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Driver, Mem, Outcome};
use parking_lot::Mutex;

/// A smaller transfer is over before a nap would be.
const LARGE: usize = 8 << 20;

/// Where each large mapping starts, and its size.
#[derive(Default)]
pub(super) struct Pinned(Mutex<BTreeMap<usize, usize>>);

impl Pinned {
    pub(super) fn note_mapping(&self, call: &Call, outcome: &Outcome) {
        if let Args::EnqueueMapBuffer(args) = call.args()
            && !outcome.failed()
            && args.size >= LARGE
            && is_drivers_memory(call.driver(), args.buffer)
        {
            self.0.lock().insert(outcome.address().address(), args.size);
        }
    }

    pub(super) fn unmapping(&self, start: Address) {
        self.0.lock().remove(&start.address());
    }

    /// Whether this call is such a transfer.
    pub(super) fn serves(&self, call: &Call) -> bool {
        match call.args() {
            Args::EnqueueReadBuffer(args) => args.size >= LARGE && self.holds(args.ptr),
            Args::EnqueueWriteBuffer(args) => args.size >= LARGE && self.holds(args.ptr),
            Args::EnqueueMapBuffer(args) => {
                args.size >= LARGE && is_drivers_memory(call.driver(), args.buffer)
            }
            _ => false,
        }
    }

    fn holds(&self, memory: Address) -> bool {
        let (mappings, address) = (self.0.lock(), memory.address());
        mappings.range(..=address).next_back().is_some_and(|(start, &size)| address - start < size)
    }
}

fn is_drivers_memory(driver: Driver, buffer: Mem) -> bool {
    driver.info::<u64>(buffer, CL_MEM_FLAGS).is_ok_and(|flags| flags & CL_MEM_USE_HOST_PTR == 0)
}
