//! Host memory that a device can write to at little cost.

use std::ptr;

use clmux_dispatch::types::*;

use super::calls::{Driver, Retained};
use crate::generated::args::{
    CreateBuffer, EnqueueMapBuffer, EnqueueReadBuffer, EnqueueUnmapMemObject, Flush,
};
use crate::values::handle::{Context, Event, Mem, Queue};
use crate::values::pointer::{Address, In, Out};

/// A mapped buffer for the layer's own reads on one queue. On a GPU a small read into such memory
/// takes a seventh of the time that one into ordinary memory does. Nothing here waits.
pub struct Staging {
    driver: Driver,
    queue: Retained<Queue>,
    buffer: Retained<Mem>,
    mapped: Retained<Event>,
    address: Address,
    size: usize,
}

impl Staging {
    /// Makes the buffer, and has `queue` map it.
    pub fn new(
        driver: Driver,
        context: Context,
        queue: Queue,
        size: usize,
    ) -> Result<Self, cl_int> {
        let flags = CL_MEM_ALLOC_HOST_PTR;
        let made = driver.call(CreateBuffer { context, flags, size, host_ptr: Address::NULL });
        let (buffer, queue) = (driver.adopt(made.object()?), driver.retain(queue)?);
        let mut mapped = Event::NULL;
        let map = driver.call(EnqueueMapBuffer {
            command_queue: *queue,
            buffer: *buffer,
            blocking_map: CL_FALSE,
            map_flags: CL_MAP_READ | CL_MAP_WRITE,
            offset: 0,
            size,
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: (&mut mapped).into(),
        });
        map.result()?;
        if map.address().is_null() {
            return Err(CL_MAP_FAILURE);
        }
        Ok(Self {
            driver,
            queue,
            buffer,
            mapped: driver.adopt(mapped),
            address: map.address(),
            size,
        })
    }

    /// The event of the map. On an out-of-order queue, each read has to wait for it.
    pub fn mapped(&self) -> Event {
        *self.mapped
    }

    /// Starts a read of `size` bytes of `buffer` from `offset` on, to the place `at`. Keep `self`
    /// until that has ended. It panics if they do not fit there.
    pub fn read(
        &self,
        at: usize,
        (buffer, offset, size): (Mem, usize, usize),
        after: &[Event],
    ) -> Result<Retained<Event>, cl_int> {
        let mut event = Event::NULL;
        let read = self.driver.call(EnqueueReadBuffer {
            command_queue: *self.queue,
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
        // SAFETY: these bytes lie in the mapping, which lasts until `self` is dropped.
        unsafe { ptr::copy_nonoverlapping(source, into.as_mut_ptr(), into.len()) };
    }

    fn place(&self, at: usize, size: usize) -> Address {
        assert!(at <= self.size && size <= self.size - at, "the place lies outside the buffer");
        Address(self.address.0 + at)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.driver.call(EnqueueUnmapMemObject {
            command_queue: *self.queue,
            memobj: *self.buffer,
            mapped_ptr: self.address,
            num_events_in_wait_list: 1,
            event_wait_list: (&*self.mapped).into(),
            event: Out::NULL,
        });
        self.driver.call(Flush { command_queue: *self.queue });
    }
}
