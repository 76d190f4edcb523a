//! Waits that may never end, because they depend on a queue that has not been flushed.

use clmux_check_rules::Rule;
use clmux_kit::{Function, Kind};
use smallvec::SmallVec;

use super::dependencies::stream_of;
use crate::model::Tracked;
use crate::order::{Clock, Command, Handover, Handovers, Order, Stream};
use crate::report::{Caller, Finding};
use crate::spec::RuleContext;

/// A call that was given the event of another queue.
pub(super) struct Waiter {
    caller: Caller,
    event: Tracked,
}

/// Whether [`follow`] has anything to do.
pub(super) fn concerns(cx: &RuleContext<'_>, command: Option<&Command>) -> bool {
    use Function::*;
    match command {
        Some(command) => blocks(cx, command) || events(cx).next().is_some(),
        None => matches!(
            cx.call.function(),
            clFlush | clFinish | clWaitForEvents | clReleaseCommandQueue
        ),
    }
}

/// Comes before the driver's turn, which may last for ever. `command` is the call's own.
pub(super) fn follow(
    cx: &RuleContext<'_>,
    command: Option<&Command>,
    order: &mut Order,
    handovers: &mut Handovers<Waiter>,
) -> Vec<(Caller, Finding)> {
    let queue = cx.first(Kind::Queue).map(|queue| stream_of(&queue));
    let whole_queue;
    let mut awaited = SmallVec::<[&Clock; 2]>::new();
    if let Some(command) = command {
        for (event, earlier) in events(cx) {
            let waiter = || Waiter { caller: Caller::of(cx.call), event: event.clone() };
            handovers.add(order, earlier.stamp, command.stamp, waiter);
        }
        if blocks(cx, command) {
            order.flush(command.stamp.stream);
            awaited.push(&command.clock);
        }
    } else if let Some(queue) = queue {
        order.flush(queue);
        if cx.call.function() == Function::clFinish && !handovers.is_empty() {
            whole_queue = order.all_of(queue);
            awaited.extend(&whole_queue);
        }
    } else {
        for (_, command) in events(cx) {
            order.flush(command.stamp.stream);
            awaited.push(&command.clock);
        }
    }
    let stuck = awaited.into_iter().flat_map(|clock| handovers.take_stuck(order, clock));
    stuck.filter_map(|handover| finding(cx, &handover)).collect()
}

fn blocks(cx: &RuleContext<'_>, command: &Command) -> bool {
    cx.call.is_blocking() || command.runs_in_caller
}

fn events<'a>(cx: &'a RuleContext<'_>) -> impl Iterator<Item = (&'a Tracked, &'a Command)> {
    cx.all(Kind::Event).filter_map(|event| Some((event, &**event.data.own.command()?)))
}

fn finding(cx: &RuleContext<'_>, handover: &Handover<Waiter>) -> Option<(Caller, Finding)> {
    let (Waiter { caller, event }, Stream::Queue(queue)) = (&handover.about, handover.from.stream)
    else {
        return None;
    };
    let wait = cx.call.function().name();
    let message = format!(
        "this waits for {event} of queue{queue}, which needs a clFlush before {wait}, or that may never return"
    );
    let mut finding = Finding::new(Rule::UnflushedQueue, message);
    finding.note(format!("{wait} was called"), cx.call.site()).about(event);
    Some((*caller, finding))
}
