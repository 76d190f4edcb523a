//! What is said of two commands that are in no order.

use clmux_check_rules::Rule;
use clmux_kit::has_unseen_functions;

use crate::model::Accessor;
use crate::order::{Access, Race};
use crate::report::Finding;

pub(super) fn finding(race @ Race { earlier, later }: &Race<Accessor>) -> Finding {
    let who = |accessor: &Accessor| {
        accessor.kernel.as_ref().map_or(accessor.caller.function.name(), |it| &it.name).to_owned()
    };
    let what = |access: &Access<Accessor>| {
        format!("{} {}{}", access.effect.verb(), access.about.memory.0, access.about.memory.1)
    };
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
        who(&earlier.about),
        what(earlier)
    );
    let mut finding =
        Finding::new(if is_certain(race) { Rule::DataRace } else { Rule::PossibleRace }, message);
    finding
        .of_kernel(later.about.kernel.clone())
        .note(format!("{} was enqueued", who(&earlier.about)), earlier.about.caller.site);
    finding
}

/// A function that the layer does not see may have put the two in order.
pub(super) fn is_certain(race: &Race<Accessor>) -> bool {
    race.earlier.effect.is_certain() && race.later.effect.is_certain() && !has_unseen_functions()
}
