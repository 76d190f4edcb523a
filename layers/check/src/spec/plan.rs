//! What a command is going to do.

use clmux_kit::Address;
use smallvec::SmallVec;

use crate::model::{Mapping, Tracked};
use crate::order::Effect;
use crate::region::Region;

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) touches: SmallVec<[Touch; 4]>,
    pub(crate) host: Option<HostUse>,
    pub(crate) launch: Option<Launch>,
}

/// The use of a memory object or of an allocation.
pub(crate) struct Touch {
    pub(crate) memory: Tracked,
    /// Within its storage.
    pub(crate) region: Region,
    pub(crate) effect: Effect,
    /// The index of the kernel's argument.
    pub(crate) argument: Option<usize>,
}

/// A region here is counted from its address.
pub(crate) enum HostUse {
    Reads(Address, Region),
    Writes(Address, Region),
    /// Of the one touch.
    Maps {
        flags: u64,
    },
    Unmaps(Mapping),
}

pub(crate) struct Launch {
    pub(crate) kernel: Tracked,
    pub(crate) global_size: Vec<usize>,
}
