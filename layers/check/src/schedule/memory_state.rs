//! Commands on memory that is mapped, or that nothing has written to.

use std::ops::Range;
use std::sync::Arc;

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Kind, Outcome};
use clmux_state::Passing;

use crate::model::Mapping;
use crate::order::{Command, Effect};
use crate::report::{Caller, Finding};
use crate::spec::{HostUse, Plan, RuleContext, Touch};

pub(super) fn used_while_mapped(
    plan: &Plan,
    touch: &Touch,
    is_held: impl Fn(&Command) -> bool,
) -> Option<Finding> {
    if matches!(plan.host, Some(HostUse::Maps { .. } | HostUse::Unmaps(_) | HostUse::Frees)) {
        return None;
    }
    let mappings = touch.memory.data.own.storage()?.mappings.lock();
    let mapping = match mappings.overlapping(touch.region, true) {
        None if touch.effect.is_write() => mappings.overlapping(touch.region, false),
        for_writing => for_writing,
    };
    let mapping = mapping?.clone();
    drop(mappings);
    let is_shared = touch.memory.kind == Kind::Svm;
    // Such an allocation is often a pool, of which the host and a kernel each have a part.
    let is_divided =
        is_shared && !touch.effect.is_certain() && !mapping.region.covers(touch.region);
    if is_divided || is_held(&mapping.command) {
        return None;
    }
    // The specification forbids this only for memory objects, and a kernel may leave one alone.
    let rule = match mapping.is_for_writing {
        _ if touch.effect.is_certain() && !is_shared => Rule::MappedMemory,
        true => Rule::MappedForWriting,
        false => Rule::MappedForReading,
    };
    let purpose = if mapping.is_for_writing { "writing" } else { "reading" };
    let mut finding =
        Finding::new(rule, format!("{}, which is mapped for {purpose}", subject(plan, touch)));
    finding.note("it was mapped", mapping.caller.site).about(&touch.memory);
    Some(finding)
}

/// ``argument 0 of scale, `global int *a`, is mem1``, or `this reads mem1`.
pub(super) fn subject(plan: &Plan, touch: &Touch) -> String {
    let kernel = plan.launch.as_ref().and_then(|launch| launch.kernel.data.kernel());
    match kernel.zip(touch.argument) {
        Some((kernel, index)) => {
            format!("{} is {}", kernel.signature.argument(index), touch.memory)
        }
        None => format!("this {} {}", touch.effect.verb(), touch.memory),
    }
}

/// Programs such as hashcat do write to `CL_MEM_READ_ONLY` buffers, and drivers let them.
pub(super) fn may_fill(plan: &Plan, touch: &Touch) -> bool {
    let kernel = plan.launch.as_ref().and_then(|launch| launch.kernel.data.kernel());
    let passing = kernel.zip(touch.argument).map(|(kernel, index)| kernel.signature.passing(index));
    touch.effect.is_write()
        || passing.is_some_and(|passing| !passing.is_some_and(Passing::only_reads))
}

pub(super) fn read_before_written(
    cx: &RuleContext<'_>,
    plan: &Plan,
    touch: &Touch,
) -> Option<Finding> {
    let (memory, storage) = (touch.memory.data.memory()?, touch.memory.data.own.storage()?);
    let is_read = match (&plan.host, touch.effect) {
        // Programs map such a buffer only to get pinned memory.
        (Some(HostUse::Maps { .. }), effect) => {
            effect == Effect::Reads && memory.flags & CL_MEM_ALLOC_HOST_PTR == 0
        }
        (Some(HostUse::Writes(..)), Effect::Reads) => touch.region.length() > 0,
        (_, effect) => effect == Effect::MayRead,
    };
    if !is_read || !cx.model.is_unwritten(storage, touch.region) {
        return None;
    }
    // The kernel may fill it through another argument.
    let shares = |other: &Touch| other.memory.data.own.shares_bytes_with(&touch.memory.data.own);
    if plan.touches.iter().any(|other| other.effect.is_write() && shares(other)) {
        return None;
    }
    let site = cx.call.site();
    if *storage.read_unwritten_at.get_or_init(|| site) != site {
        return None;
    }
    let which = if touch.region.covers(memory.whole()) { "it" } else { "that part of it" };
    let flag = if may_fill(plan, touch) { ", which is CL_MEM_READ_ONLY" } else { "" };
    let mut finding = Finding::new(
        Rule::UninitializedRead,
        format!("{}{flag}, but nothing has written to {which}", subject(plan, touch)),
    );
    finding.about(&touch.memory);
    Some(finding)
}

/// Gives the host memory that the map may fill.
pub(super) fn note_mapping(
    touch: &Touch,
    outcome: &Outcome,
    flags: u64,
    command: &Arc<Command>,
    caller: Caller,
) -> Option<Range<u64>> {
    let (memory, start) = (touch.memory.data.memory()?, outcome.address().address() as u64);
    let (start, size) = match touch.memory.kind {
        Kind::Svm => {
            (touch.memory.handle.address() as u64 + touch.region.start, touch.region.length())
        }
        // The driver chooses an image's pitches.
        _ => (start, memory.image().map_or(touch.region.length(), |_| u64::MAX)),
    };
    let host = start..start.saturating_add(size);
    touch.memory.data.own.storage()?.mappings.lock().insert(Mapping {
        memory: touch.memory.number,
        host: host.clone(),
        region: touch.region,
        is_for_writing: flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) != 0,
        command: command.clone(),
        caller,
    });
    Some(host)
}
