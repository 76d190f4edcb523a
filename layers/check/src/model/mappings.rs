//! The regions of one piece of memory that are mapped. A program may hold many thousands.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use clmux_state::Region;

use crate::order::Command;
use crate::report::Caller;

/// So many mappings of one class are compared with a region. Only those that overlap each other,
/// or have gaps, can be more.
const MOST_COMPARED: usize = 256;

#[derive(Clone)]
pub(crate) struct Mapping {
    /// The number of the object that was mapped.
    pub(crate) memory: u64,
    /// Where the program finds it.
    pub(crate) host: Range<u64>,
    pub(crate) region: Region,
    pub(crate) is_for_writing: bool,
    pub(crate) command: Arc<Command>,
    pub(crate) caller: Caller,
}

/// Mappings of like length, so that those which reach a byte all start shortly before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    is_for_writing: bool,
    longest: u64,
}

#[derive(Default)]
pub(crate) struct Mappings {
    /// By the object, the address, and the command's serial.
    by_address: BTreeMap<[u64; 3], Arc<Mapping>>,
    /// Within a class, by the region's start and the command's serial.
    by_region: BTreeMap<Class, BTreeMap<[u64; 2], Arc<Mapping>>>,
}

impl Mapping {
    fn class(&self) -> Class {
        let length = self.region.span().end - self.region.start;
        let longest = length.checked_next_power_of_two().unwrap_or(u64::MAX);
        Class { is_for_writing: self.is_for_writing, longest }
    }

    fn address_key(&self) -> [u64; 3] {
        [self.memory, self.host.start, self.command.serial]
    }

    fn region_key(&self) -> [u64; 2] {
        [self.region.start, self.command.serial]
    }
}

impl Mappings {
    pub(crate) fn insert(&mut self, mapping: Mapping) {
        let mapping = Arc::new(mapping);
        self.by_address.insert(mapping.address_key(), mapping.clone());
        self.by_region.entry(mapping.class()).or_default().insert(mapping.region_key(), mapping);
    }

    pub(crate) fn remove(&mut self, mapping: &Mapping) {
        self.by_address.remove(&mapping.address_key());
        if let Some(class) = self.by_region.get_mut(&mapping.class()) {
            class.remove(&mapping.region_key());
        }
    }

    /// The latest mapping of an object at this address.
    pub(crate) fn at(&self, memory: u64, address: u64) -> Option<&Mapping> {
        self.last_in([memory, address, 0]..[memory, address, u64::MAX])
    }

    pub(crate) fn any_of(&self, memory: u64) -> Option<&Mapping> {
        self.last_in([memory, 0, 0]..[memory, u64::MAX, u64::MAX])
    }

    /// One that has a byte of `region`, and is for writing or else is not.
    pub(crate) fn overlapping(&self, region: Region, is_for_writing: bool) -> Option<&Mapping> {
        let span = region.span();
        for (class, mappings) in &self.by_region {
            if class.is_for_writing != is_for_writing {
                continue;
            }
            let near = mappings.range([span.start.saturating_sub(class.longest), 0]..[span.end, 0]);
            let mut near = near.map(|(_, mapping)| &**mapping).rev().take(MOST_COMPARED);
            if let Some(found) = near.find(|mapping| mapping.region.overlaps(region)) {
                return Some(found);
            }
        }
        None
    }

    fn last_in(&self, keys: Range<[u64; 3]>) -> Option<&Mapping> {
        self.by_address.range(keys).next_back().map(|(_, mapping)| &**mapping)
    }
}
