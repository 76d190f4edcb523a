//! What a command waits for.

use clmux_kit::{Facts, Function, Kind};
use clmux_state::is_in_order;

use crate::model::Tracked;
use crate::order::{Dependencies, Stream};
use crate::spec::RuleContext;

pub(crate) fn stream_of(queue: &Facts) -> Stream {
    Stream::Queue(queue.number)
}

pub(super) fn of(cx: &RuleContext<'_>, queue: Option<&Tracked>, is_unknown: bool) -> Dependencies {
    use Function::*;
    let mut waits = Dependencies { for_unknown: is_unknown, ..Dependencies::default() };
    for event in cx.given.iter().filter(|given| given.kind == Kind::Event) {
        match event.object.as_ref().and_then(|event| event.data.own.command()) {
            Some(command) => waits.commands.push(command.clone()),
            None => waits.for_unknown = true,
        }
    }
    waits.runs_in_caller =
        queue.and_then(|queue| queue.data.queue()).is_some_and(|queue| queue.runs_in_caller());
    let function = cx.call.function();
    let is_in_order = queue.is_none_or(is_in_order);
    waits.is_barrier = is_in_order
        || matches!(
            function,
            clEnqueueBarrier | clEnqueueBarrierWithWaitList | clEnqueueWaitForEvents
        );
    let is_marker = matches!(
        function,
        clEnqueueMarker
            | clEnqueueMarkerWithWaitList
            | clEnqueueBarrier
            | clEnqueueBarrierWithWaitList
    );
    waits.for_all =
        is_in_order || is_marker && !cx.given.iter().any(|given| given.kind == Kind::Event);
    waits
}
