//! What is said of two uses of memory that are in no order.

use clmux_check_rules::Rule;
use clmux_kit::has_unseen_functions;

use crate::model::Accessor;
use crate::order::{Access, Change, Race};
use crate::report::{Caller, Finding};

pub(super) fn finding(race @ Race { earlier, later }: &Race<Accessor>) -> Finding {
    let what =
        |access: &Access<Accessor>| format!("{} {}", access.effect.verb(), access.about.operand());
    let place = match [earlier.about.queue, later.about.queue] {
        [one, other] if one == other => {
            format!("both are on queue{one}, which is out of order")
        }
        [one, other] => format!("they are on queue{other} and queue{one}"),
    };
    let own = later.about.kernel.as_ref().map_or("this", |it| &it.name);
    let message = format!(
        "{own} {} and {} {}, with nothing to order them: {place}",
        what(later),
        earlier.about.name(),
        what(earlier)
    );
    let mut finding =
        Finding::new(if is_certain(race) { Rule::DataRace } else { Rule::PossibleRace }, message);
    finding
        .of_kernel(later.about.kernel.clone())
        .note(format!("{} was enqueued", earlier.about.name()), earlier.about.caller.site);
    finding
}

/// A function that the layer does not see may have put the two in order.
pub(super) fn is_certain(race: &Race<Accessor>) -> bool {
    race.earlier.effect.is_certain() && race.later.effect.is_certain() && !has_unseen_functions()
}

pub(super) fn of_host(Change { upload, may_be_a_kernels }: &Change<Caller>) -> Finding {
    let message = format!(
        "the {} bytes at {} were changed or freed before the program knew that this non-blocking write had ended",
        upload.region.length(),
        upload.address
    );
    if *may_be_a_kernels {
        let excuse = "that is right only if a kernel did it, as one can on this device";
        return Finding::new(Rule::PossibleRace, format!("{message}; {excuse}"));
    }
    Finding::new(Rule::HostMemoryChanged, message)
}
