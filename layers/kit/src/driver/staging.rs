//! Host memory for the layer's own reads, which need not be waited for.

use std::ptr;

use clmux_dispatch::types::*;

use super::calls::{Driver, Retained};
use super::host_block::HostBlock;
use crate::generated::args::{
    CreateBuffer, EnqueueMapBuffer, EnqueueReadBuffer, EnqueueUnmapMemObject, Flush,
};
use crate::values::handle::{Context, Event, Mem, Queue};
use crate::values::pointer::{Address, In, Out};

/// Memory that a device writes to while the layer goes on. It must be kept until those reads have
/// ended. Nothing here waits.
pub struct Staging {
    driver: Driver,
    address: Address,
    size: usize,
    backing: Backing,
}

enum Backing {
    Ordinary { _memory: HostBlock },
    Mapped { queue: Retained<Queue>, buffer: Retained<Mem>, event: Retained<Event> },
}

impl Staging {
    /// Ordinary memory, which suits a CPU and holds on to nothing of the driver's.
    pub fn new(driver: Driver, size: usize) -> Result<Self, cl_int> {
        let memory = HostBlock::new(size).ok_or(CL_OUT_OF_HOST_MEMORY)?;
        let address = memory.address(0..size);
        Ok(Self { driver, address, size, backing: Backing::Ordinary { _memory: memory } })
    }

    /// A buffer that `queue` maps. A GPU makes a small read into it several times as fast.
    pub fn pinned(
        driver: Driver,
        context: Context,
        queue: Queue,
        size: usize,
    ) -> Result<Self, cl_int> {
        let flags = CL_MEM_ALLOC_HOST_PTR;
        let made = driver.call(CreateBuffer { context, flags, size, host_ptr: Address::NULL });
        let (buffer, queue) = (driver.adopt(made.object()?), driver.retain(queue)?);
        let mut event = Event::NULL;
        let map = driver.call(EnqueueMapBuffer {
            command_queue: *queue,
            buffer: *buffer,
            blocking_map: CL_FALSE,
            map_flags: CL_MAP_READ | CL_MAP_WRITE,
            offset: 0,
            size,
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: (&mut event).into(),
        });
        map.result()?;
        let backing = Backing::Mapped { queue, buffer, event: driver.adopt(event) };
        let address = Some(map.address()).filter(|it| !it.is_null()).ok_or(CL_MAP_FAILURE)?;
        Ok(Self { driver, address, size, backing })
    }

    /// The event of the map, if there is one. On an out-of-order queue, a read has to wait for it.
    pub fn mapped(&self) -> Option<Event> {
        if let Backing::Mapped { event, .. } = &self.backing { Some(**event) } else { None }
    }

    /// Starts a read of `size` bytes of `buffer` from `offset` on, to the place `at`. It panics if
    /// they do not fit there.
    pub fn read(
        &self,
        at: usize,
        queue: Queue,
        (buffer, offset, size): (Mem, usize, usize),
        after: &[Event],
    ) -> Result<Retained<Event>, cl_int> {
        let mut event = Event::NULL;
        let read = self.driver.call(EnqueueReadBuffer {
            command_queue: queue,
            buffer,
            blocking_read: CL_FALSE,
            offset,
            size,
            ptr: self.place(at, size),
            num_events_in_wait_list: after.len() as u32,
            event_wait_list: after.into(),
            event: (&mut event).into(),
        });
        read.result().map(|()| self.driver.adopt(event))
    }

    /// Copies what a read that is complete has put at `at`.
    pub fn copy(&self, at: usize, into: &mut [u8]) {
        let source = ptr::with_exposed_provenance(self.place(at, into.len()).0);
        // SAFETY: these bytes lie in the backing, which lasts as long as `self`.
        unsafe { ptr::copy_nonoverlapping(source, into.as_mut_ptr(), into.len()) };
    }

    fn place(&self, at: usize, size: usize) -> Address {
        assert!(at <= self.size && size <= self.size - at, "the place lies outside the memory");
        Address(self.address.0 + at)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let Backing::Mapped { queue, buffer, event } = &self.backing else { return };
        self.driver.call(EnqueueUnmapMemObject {
            command_queue: **queue,
            memobj: **buffer,
            mapped_ptr: self.address,
            num_events_in_wait_list: 1,
            event_wait_list: (&**event).into(),
            event: Out::NULL,
        });
        self.driver.call(Flush { command_queue: **queue });
    }
}
