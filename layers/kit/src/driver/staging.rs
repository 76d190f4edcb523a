//! Host memory for the layer's own reads, which need not be waited for.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use clmux_dispatch::types::*;
use parking_lot::Mutex;

use super::calls::{Driver, Retained};
use super::host_block::HostBlock;
use crate::generated::args::{EnqueueMapBuffer, EnqueueReadBuffer, EnqueueUnmapMemObject, Flush};
use crate::values::handle::{Context, Event, Mem, Queue};
use crate::values::pointer::{Address, In, Out};

/// Memory that a device writes to while the layer goes on. It lasts until those reads have ended,
/// even if it is dropped before. Nothing here waits.
///
/// ```
/// # use clmux_kit::{Mem, Queue, StagedRead, Staging, cl::*};
/// fn start(staging: &Staging, queue: Queue, buffer: Mem) -> Result<StagedRead, cl_int> {
///     staging.read(0, queue, (buffer, 0, 4), &[])
/// }
///
/// fn poll(staging: &Staging, read: &StagedRead) -> Option<[u8; 4]> {
///     let mut bytes = [0; 4];
///     (read.status() == Ok(CL_COMPLETE) && staging.copy(0, &mut bytes)).then_some(bytes)
/// }
/// ```
pub struct Staging(Arc<Memory>);

struct Memory {
    driver: Driver,
    address: Address,
    size: usize,
    backing: Backing,
    /// Whether it is known to be there, which mapped memory is not at first.
    is_ready: AtomicBool,
    /// The part of each [`Claim`].
    claimed: Mutex<Vec<Range<usize>>>,
}

enum Backing {
    Ordinary { _memory: HostBlock },
    Mapped { queue: Retained<Queue>, buffer: Retained<Mem>, event: Retained<Event> },
}

/// A part that the driver may still write to.
struct Claim(Arc<Memory>, Range<usize>);

/// A read into a [`Staging`].
pub struct StagedRead {
    driver: Driver,
    event: Retained<Event>,
    /// `None` once it has been seen to end.
    claim: Mutex<Option<Claim>>,
}

impl Staging {
    /// Ordinary memory, which suits a CPU and holds on to nothing of the driver's.
    pub fn new(driver: Driver, size: usize) -> Result<Self, cl_int> {
        let memory = HostBlock::new(size).ok_or(CL_OUT_OF_HOST_MEMORY)?;
        let address = memory.address(0..size);
        Ok(Self::of(driver, address, size, Backing::Ordinary { _memory: memory }))
    }

    /// A buffer that `queue` maps. A GPU makes a small read into it several times as fast.
    pub fn pinned(
        driver: Driver,
        context: Context,
        queue: Queue,
        size: usize,
    ) -> Result<Self, cl_int> {
        let buffer = driver.buffer(context, CL_MEM_ALLOC_HOST_PTR, size)?;
        let (queue, mut event) = (driver.retain(queue)?, Event::NULL);
        let map = EnqueueMapBuffer {
            command_queue: *queue,
            buffer: *buffer,
            blocking_map: CL_FALSE,
            map_flags: CL_MAP_READ | CL_MAP_WRITE,
            offset: 0,
            size,
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: (&mut event).into(),
        };
        // SAFETY: the call takes no memory of the host's.
        let map = unsafe { driver.call_unchecked(map) };
        map.result()?;
        // SAFETY: the map has just made this event for us.
        let backing = Backing::Mapped { queue, buffer, event: unsafe { driver.adopt(event) } };
        let address = Some(map.address()).filter(|it| !it.is_null()).ok_or(CL_MAP_FAILURE)?;
        Ok(Self::of(driver, address, size, backing))
    }

    fn of(driver: Driver, address: Address, size: usize, backing: Backing) -> Self {
        let (is_ready, claimed) = Default::default();
        Self(Arc::new(Memory { driver, address, size, backing, is_ready, claimed }))
    }

    /// Starts a read of `size` bytes of `buffer` from `offset` on, to the place `at`. It panics if
    /// they do not fit there.
    pub fn read(
        &self,
        at: usize,
        queue: Queue,
        (buffer, offset, size): (Mem, usize, usize),
        after: &[Event],
    ) -> Result<StagedRead, cl_int> {
        let (driver, ptr, mut event) = (self.0.driver, self.0.place(at, size), Event::NULL);
        let with_map = self.0.unfinished_map().map(|map| [after, &[map]].concat());
        let after = with_map.as_deref().unwrap_or(after);
        let claim = Claim::new(&self.0, at..at + size);
        let read = EnqueueReadBuffer {
            command_queue: queue,
            buffer,
            blocking_read: CL_FALSE,
            offset,
            size,
            ptr,
            num_events_in_wait_list: after.len() as u32,
            event_wait_list: after.into(),
            event: (&mut event).into(),
        };
        // SAFETY: the place has this size, and the claim keeps it, unread, until the read has ended.
        unsafe { driver.call_unchecked(read) }.result()?;
        // SAFETY: the read has just made this event for us.
        let event = unsafe { driver.adopt(event) };
        Ok(StagedRead { driver, event, claim: Some(claim).into() })
    }

    /// Copies what lies at `at`, and says whether it could. It cannot until
    /// [`StagedRead::status`] has shown the end of each read to there. It panics if there is no
    /// such place.
    #[must_use]
    pub fn copy(&self, at: usize, into: &mut [u8]) -> bool {
        let source = ptr::with_exposed_provenance(self.0.place(at, into.len()).0);
        if self.0.unfinished_map().is_some() {
            return false;
        }
        let claimed = self.0.claimed.lock();
        let is_free = claimed.iter().all(|part| part.end <= at || at + into.len() <= part.start);
        if is_free {
            // SAFETY: these bytes lie in the backing, and under the lock no read to them can start.
            unsafe { ptr::copy_nonoverlapping(source, into.as_mut_ptr(), into.len()) };
        }
        is_free
    }
}

impl Memory {
    fn unfinished_map(&self) -> Option<Event> {
        let Backing::Mapped { event, .. } = &self.backing else { return None };
        if self.is_ready.load(Acquire) {
            return None;
        }
        if self.driver.event_status(**event) != Ok(CL_COMPLETE) {
            return Some(**event);
        }
        self.is_ready.store(true, Release);
        None
    }

    fn place(&self, at: usize, size: usize) -> Address {
        assert!(at <= self.size && size <= self.size - at, "the place lies outside the memory");
        Address(self.address.0 + at)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Backing::Mapped { queue, buffer, event } = &self.backing else { return };
        let unmap = EnqueueUnmapMemObject {
            command_queue: **queue,
            memobj: **buffer,
            mapped_ptr: self.address,
            num_events_in_wait_list: 1,
            event_wait_list: (&**event).into(),
            event: Out::NULL,
        };
        // SAFETY: the map gave this address, and with no claim left no read is writing there.
        unsafe { self.driver.call_unchecked(unmap) };
        self.driver.call(Flush { command_queue: **queue });
    }
}

impl Claim {
    fn new(memory: &Arc<Memory>, part: Range<usize>) -> Self {
        memory.claimed.lock().push(part.clone());
        Self(memory.clone(), part)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claimed = self.0.claimed.lock();
        if let Some(index) = claimed.iter().position(|part| *part == self.1) {
            claimed.swap_remove(index);
        }
    }
}

impl StagedRead {
    /// Its event, which lasts as long as this does.
    pub fn event(&self) -> Event {
        *self.event
    }

    /// As [`Driver::event_status`]. Once that shows its end, [`Staging::copy`] can have its bytes.
    pub fn status(&self) -> Result<cl_int, cl_int> {
        let status = self.driver.event_status(*self.event)?;
        if status <= CL_COMPLETE {
            // Dropping the last claim may call the driver, so that comes after the lock.
            let _claim = self.claim.lock().take();
        }
        Ok(status)
    }
}

impl Drop for StagedRead {
    fn drop(&mut self) {
        if self.claim.get_mut().is_none() || self.status().is_err() {
            // A driver that gives no status may still write, so its memory is never freed.
            return std::mem::forget(self.claim.get_mut().take());
        }
        if let Some(claim) = self.claim.get_mut().take().map(ManuallyDrop::new) {
            // Nor is it if the driver refuses the callback.
            let free = move |_, _| drop(ManuallyDrop::into_inner(claim));
            _ = self.driver.on_event(*self.event, CL_COMPLETE, free);
        }
    }
}
