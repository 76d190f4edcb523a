//! The tracer's own part of each object, and its copy in the journal.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Facts, Function, ImageOf, Kind, Mem, Object};
use parking_lot::Mutex;

use super::layout::ObjectRow;
use super::writer::Records;
use crate::settings::Modes;

pub(crate) type TrackedObject = Arc<Object<Tracked>>;

pub(crate) struct Tracked {
    records: &'static Records,
    row: Mutex<Option<ObjectRow>>,
    /// The memory that it holds, which for a view of another object is none.
    memory: u64,
    /// The bytes of one pixel of an image.
    pub(crate) pixel_size: Option<u64>,
    /// The hash and the length of a program's source.
    pub(crate) source: Option<(u64, u64)>,
    /// A device's name, and whether a line has shown it.
    pub(crate) device_name: Option<(String, AtomicBool)>,
}

impl Tracked {
    pub(crate) fn new(records: &'static Records, modes: Modes, call: &Call, facts: &Facts) -> Self {
        let (driver, mem) = (call.driver(), facts.handle.cast::<Mem>());
        let mut new = Self {
            records,
            row: Mutex::new(None),
            memory: 0,
            pixel_size: None,
            source: None,
            device_name: None,
        };
        match facts.kind {
            Kind::Device if modes.calls || modes.timeline => {
                let name = driver.info_text(facts.handle.cast::<Device>(), CL_DEVICE_NAME).ok();
                new.device_name = name.map(|name| (name, AtomicBool::new(false)));
            }
            _ if !modes.time_the_device() => {}
            Kind::Mem if facts.function.name().contains("Image") => {
                new.pixel_size = driver
                    .info::<usize>(ImageOf(mem), CL_IMAGE_ELEMENT_SIZE)
                    .ok()
                    .map(|size| size as u64);
                let is_view = driver
                    .info::<Mem>(mem, CL_MEM_ASSOCIATED_MEMOBJECT)
                    .is_ok_and(|it| !it.is_null());
                new.memory = facts.size.filter(|_| !is_view).unwrap_or(0);
            }
            Kind::Mem | Kind::Svm
                if !matches!(
                    facts.function,
                    Function::clCreateSubBuffer | Function::clRetainMemObject
                ) =>
            {
                new.memory = facts.size.unwrap_or(0);
            }
            Kind::Program if modes.summary => {
                new.source = source_of(call).map(|it| (hash_of(&it), it.len() as u64))
            }
            _ => {}
        }
        new
    }

    /// Brings the journal up to date with an object that was made, retained or released. It gives
    /// the memory that the program now holds, if that has changed.
    pub(crate) fn update(object: &Object<Self>) -> Option<u64> {
        let Self { records, memory, .. } = object.data;
        let mut row = object.data.row.lock();
        match (*row, object.references()) {
            (None, 0) => None,
            (Some(_), 0) => records.free(row.take()?, memory),
            (Some(row), references) => {
                row.references.set(references);
                None
            }
            (None, references) => {
                let (new, total) = records.occupy(memory);
                records.describe(new, object);
                row.insert(new).references.set(references);
                total
            }
        }
    }
}

/// A driver has made another object at its address, so it was released out of our sight.
impl Drop for Tracked {
    fn drop(&mut self) {
        self.row.get_mut().take().map(|row| self.records.free(row, self.memory));
    }
}

impl Records {
    fn occupy(&self, memory: u64) -> (ObjectRow, Option<u64>) {
        let mut free_rows = self.free_rows.lock();
        self.totals.memory.add(memory);
        let total = self.totals.memory.get();
        self.totals.peak_memory.set(total.max(self.totals.peak_memory.get()));
        (
            free_rows.pop().unwrap_or_else(|| ObjectRow::new(self.journal)),
            (memory > 0).then_some(total),
        )
    }

    fn free(&self, row: ObjectRow, memory: u64) -> Option<u64> {
        let mut free_rows = self.free_rows.lock();
        row.references.set(0_u64);
        free_rows.push(row);
        self.totals.memory.subtract(memory);
        (memory > 0).then(|| self.totals.memory.get())
    }

    fn describe(&self, row: ObjectRow, facts: &Facts) {
        row.kind.set(facts.kind as u64);
        row.handle.set(facts.handle.address() as u64);
        row.number.set(facts.number);
        row.label.set(facts.label.as_ref().map_or(0, |label| self.label(label)));
        row.size.set(facts.size.map_or(0, |size| size.saturating_add(1)));
        row.is_owned.set(facts.is_owned);
        row.function.set(facts.function as u64);
        row.thread.set(facts.thread);
        row.site.set(facts.site.map_or(0, |site| self.site(site)));
    }
}

fn source_of(call: &Call) -> Option<Vec<u8>> {
    match call.args() {
        Args::CreateProgramWithSource(args) => args.source(),
        Args::CreateProgramWithIL(args) => args.il.to_vec(),
        Args::CreateProgramWithILKHR(args) => args.il.to_vec(),
        _ => None,
    }
}

pub(crate) fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
