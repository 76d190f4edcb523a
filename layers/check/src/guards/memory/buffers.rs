//! Making guarded buffers, and following them and the objects that are made from them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clmux_check_rules::Note;
use clmux_kit::args::{Args, CreateSubBuffer};
use clmux_kit::cl::*;
use clmux_kit::{BufferRegion, Call, Driver, ImageDesc, Mem, Outcome, Retained};
use clmux_state::{BufferRequest, HOST_ACCESS, ImageRequest, widened};

use super::census::Census;
use super::entry::{Entries, Entry, Guard};
use super::placement::Placement;
use crate::guards::zones::Zones;
use crate::model::{Model, Tracked};
use crate::report::Reporter;
use crate::schedule::Schedule;

pub(crate) struct Buffers {
    pub(super) driver: Driver,
    reporter: &'static Reporter,
    entries: Entries,
    made: AtomicUsize,
    census: Census,
}

/// A guarded buffer that the program is releasing. It is to be kept until the driver has done so.
pub(crate) struct Released {
    _guard: Entry,
}

impl Buffers {
    pub(crate) fn new(
        driver: Driver,
        reporter: &'static Reporter,
        schedule: &'static Schedule,
    ) -> Self {
        Self {
            driver,
            reporter,
            entries: Entries::default(),
            made: 0.into(),
            census: Census::new(schedule),
        }
    }

    pub(super) fn entry(&self, memory: Mem) -> Option<Entry> {
        self.entries.get(memory)
    }

    pub(crate) fn guard(&self, buffer: Mem) -> Option<Arc<Guard>> {
        if let Entry::Guarded { guard, .. } = self.entry(buffer)? { Some(guard) } else { None }
    }

    /// The layer holds a reference to the buffer for each. It takes time, and is rarely asked.
    pub(super) fn count_dependents(&self, buffer: Mem) -> usize {
        self.entries.count(|entry| matches!(entry, Entry::OnWhole { of, .. } if *of == buffer))
    }

    /// `None` leaves the call to the driver, as it is.
    pub(crate) fn create(&self, call: &Call, model: &Model, unchecked: u64) -> Option<Outcome> {
        let request = BufferRequest::of(call)?;
        let placement = match Placement::of(&request, model)? {
            Ok(_) if !self.census.has_room() => Err(Note::TooManyBuffers),
            placement => placement,
        };
        let placement = placement.inspect_err(|&note| self.reporter.note(note)).ok()?;
        let zones =
            Zones::new(self.made.fetch_add(1, Relaxed), placement.start(), request.size as usize);
        let Some((whole, buffer)) = placement.make(self.driver, &request, &zones) else {
            return Some(self.create_unguarded(call));
        };
        self.census.add(self.driver, *buffer);
        // A driver that copies a buffer to its device piece by piece would leave the zones behind.
        if placement == Placement::HostMemory {
            zones.change(|state| (state.is_confirmed, state.sound_at) = (true, Some(unchecked)));
        }
        let has_empty_list = matches!(call.args(), Args::CreateBufferWithProperties(args) if !args.properties.is_null());
        let (zones, flags, unread) = (zones.into(), request.flags, None.into());
        let is_migrated = false.into();
        let guard =
            Guard { whole, zones, placement, flags, has_empty_list, is_migrated, unread }.into();
        self.entries.insert(*buffer, Entry::Guarded { guard, has_dependents: false });
        Some(Outcome::created(buffer))
    }

    fn create_unguarded(&self, call: &Call) -> Outcome {
        let made = call.forward();
        if !made.failed() {
            self.reporter.note(Note::ZonesRefused);
        }
        made
    }

    /// `None` leaves the call to the driver, as it is.
    pub(crate) fn create_image(&'static self, call: &Call) -> Option<Outcome> {
        let request = ImageRequest::of(call)?;
        let desc = request.desc?;
        let guard = self.guard(desc.mem_object)?;
        let made = call.forward();
        if guard.placement != Placement::AtStart || made.failed() {
            self.note_made_from(desc.mem_object, &guard, &made);
            return Some(made);
        }
        // That was only for the driver's verdict on the image's size and flags.
        drop(call.take_object::<Mem>());
        let on_whole = ImageDesc { mem_object: *guard.whole, ..desc };
        let made = call.forward_with_image(guard.passed_on(request.flags), &on_whole);
        if let Ok(image) = made.object() {
            let entry = Entry::OnWhole { of: desc.mem_object, flags: request.flags };
            self.add_dependent(desc.mem_object, image, entry);
        }
        Some(made)
    }

    /// Takes note of an object that the driver has made from a guarded buffer.
    fn note_made_from(&'static self, buffer: Mem, guard: &Guard, made: &Outcome) {
        let Ok(dependent) = made.object() else { return };
        self.note_dependents(buffer);
        if guard.placement == Placement::HostMemory {
            self.entries.insert(dependent, Entry::InHostMemory { flags: guard.flags });
            self.forget_when_destroyed(dependent, None);
        }
    }

    pub(crate) fn create_sub_buffer(
        &'static self,
        call: &Call,
        args: CreateSubBuffer<'_>,
    ) -> Option<Outcome> {
        let guard = self.guard(args.buffer)?;
        if guard.placement == Placement::HostMemory {
            let made = call.forward();
            self.note_made_from(args.buffer, &guard, &made);
            return Some(made);
        }
        // The driver sees neither the buffer's real size nor its flags for the host.
        let fits = |region: &BufferRegion| {
            region.origin.checked_add(region.size).is_some_and(|end| end <= guard.zones.size)
        };
        let region = args.buffer_create_info.get(0).filter(fits);
        let Some(region) =
            region.filter(|_| widened(guard.flags & HOST_ACCESS, args.flags).is_none())
        else {
            return Some(Outcome::status(CL_INVALID_VALUE));
        };
        let made = call.forward_with(CreateSubBuffer {
            buffer: *guard.whole,
            flags: guard.passed_on(args.flags),
            buffer_create_info: (&BufferRegion {
                origin: guard.zones.start + region.origin,
                ..region
            })
                .into(),
            ..args
        });
        if let Ok(sub_buffer) = made.object() {
            self.add_dependent(
                args.buffer,
                sub_buffer,
                Entry::OnWhole { of: args.buffer, flags: args.flags },
            );
        }
        Some(made)
    }

    /// Has `dependent` keep `buffer` alive, as it would if the driver had made it from that.
    fn add_dependent(&'static self, buffer: Mem, dependent: Mem, entry: Entry) {
        self.note_dependents(buffer);
        self.entries.insert(dependent, entry);
        self.forget_when_destroyed(dependent, self.driver.retain(buffer).ok());
    }

    /// A query may now give the buffer back to a program that has released it.
    fn note_dependents(&'static self, buffer: Mem) {
        if self.entries.note_dependents(buffer) {
            self.forget_when_destroyed(buffer, None);
        }
    }

    fn forget_when_destroyed(&'static self, memory: Mem, kept: Option<Retained<Mem>>) {
        let Some(ticket) = self.entries.ticket(memory) else { return };
        _ = self.driver.on_destroy(memory, move || drop((self.entries.remove(ticket), kept)));
    }

    /// Comes after each call that has made a memory object.
    pub(crate) fn note_created(&self, memory: Mem) {
        self.entries.note_created(memory);
    }

    /// The program is giving up its last reference. A driver may call its destructors much later,
    /// so the memory is not left to wait for those if that can be helped.
    pub(crate) fn release(&self, buffer: &Tracked) -> Option<Released> {
        let entry = self.entries.remove_if_alone(buffer.handle.cast())?;
        self.census.note_release(buffer);
        Some(Released { _guard: entry })
    }
}
