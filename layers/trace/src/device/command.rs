//! A command that is being timed.

use std::ops::Range;

use clmux_kit::cl::*;
use clmux_kit::{
    Array, Call, Driver, Event, Function, ImageOf, Mem, Param, ProfileOf, Queue, Retained, Value,
};
use clmux_state::Ticket;

use crate::records::layout::Category;
use crate::records::{State, Tally};

pub(super) struct Command {
    pub(super) event: Retained<Event>,
    pub(super) queue: Queue,
    pub(super) function: Function,
    pub(super) tally: &'static Tally,
    /// Whether it stands for launches that are not timed.
    pub(super) is_sample: bool,
    pub(super) bytes: Option<u64>,
    /// When the call that enqueued it ran.
    pub(super) enqueued: Range<u64>,
    pub(super) launch: Option<Ticket>,
}

/// When a command was enqueued and when it ran, in nanoseconds of the device's clock.
pub(super) struct Profile {
    pub(super) queued: u64,
    pub(super) run: Range<u64>,
}

pub(super) enum End {
    Done(Profile),
    Failed,
    /// The driver will not say.
    Unknown,
}

impl Command {
    /// `None` while it is unfinished.
    pub(super) fn end(&self, driver: Driver, has_ended: bool) -> Option<End> {
        match driver.event_status(*self.event) {
            Ok(CL_COMPLETE) => Some(self.profile(driver).map_or(End::Unknown, End::Done)),
            Ok(..0) => Some(End::Failed),
            // rusticl marks the earlier commands of a queue a moment after the one that was awaited.
            Ok(_) if has_ended => self.profile(driver).ok().map(End::Done),
            Ok(_) => None,
            Err(_) => Some(End::Unknown),
        }
    }

    fn profile(&self, driver: Driver) -> Result<Profile, cl_int> {
        let time = |name| driver.info(ProfileOf(*self.event), name);
        let run = time(CL_PROFILING_COMMAND_START)?..time(CL_PROFILING_COMMAND_END)?;
        Ok(Profile { queued: time(CL_PROFILING_COMMAND_QUEUED)?, run })
    }
}

/// For a command that launches no kernel. Its name is its function's without `clEnqueue`.
pub(super) fn category_and_name(function: Function) -> (Category, &'static str) {
    const MOVES: [&str; 9] =
        ["Read", "Write", "Copy", "Memcpy", "Memset", "Fill", "Map", "Unmap", "Migrate"];
    let name = function.name().strip_prefix("clEnqueue").unwrap_or_default();
    let is_transfer = MOVES.iter().any(|word| name.contains(word));
    (if is_transfer { Category::Transfer } else { Category::Other }, name)
}

/// A region counts bytes in a buffer, and pixels in an image.
pub(super) fn bytes_moved(call: &Call, state: &State) -> Option<u64> {
    call.number(Param::size).or_else(|| {
        let Value::In(Array::Sizes(region)) = call.value(Param::region, None)? else { return None };
        let unit = if call.function().name().contains("Image") {
            let mut objects =
                call.handles().into_iter().filter_map(|(.., it)| state.get(it.cast::<Mem>()));
            objects.find_map(|object| match object.data.memory() {
                Some(memory) => Some(memory.image()?.pixel),
                // It comes from an extension.
                None => call
                    .driver()
                    .info::<usize>(ImageOf(object.handle.cast()), CL_IMAGE_ELEMENT_SIZE)
                    .ok()
                    .map(|it| it as u64),
            })?
        } else {
            1
        };
        region
            .to_vec()?
            .into_iter()
            .try_fold(unit, |bytes, extent| bytes.checked_mul(extent as u64))
    })
}
