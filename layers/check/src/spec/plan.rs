//! What a command is going to do.

use std::sync::Arc;

use clmux_kit::Address;
use clmux_kit::cl::*;
use clmux_state::{Memory, Operand, Passing, Region, Value};

use crate::model::{Launch, Mapping, Model, Tracked};
use crate::order::Effect;

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) touches: Vec<Touch>,
    pub(crate) host: Option<HostUse>,
    pub(crate) launch: Option<Arc<Launch>>,
    /// The kernel may write memory beyond its touches, wait for the host, or tell it how far the
    /// commands have got.
    pub(crate) reaches_host: bool,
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
    /// Each allocation that it touches.
    Frees,
}

/// A part of a memory object. The region is within its storage.
pub(super) struct Part {
    pub(super) memory: Tracked,
    pub(super) region: Region,
}

impl Part {
    pub(super) fn touch(self, effect: Effect) -> Touch {
        Touch { memory: self.memory, region: self.region, effect, argument: None }
    }
}

impl Plan {
    pub(super) fn launch(model: &Model, launch: Launch) -> Self {
        let mut touches = Vec::new();
        let mut reaches_host = launch.kernel.data.kernel().is_some_and(|it| it.has_exec_info())
            || launch.arguments.iter().any(|value| matches!(value, Value::Pointer));
        let is_empty = launch.global_size.contains(&0);
        for Operand { index, object, memory, passing } in launch.memory().filter(|_| !is_empty) {
            reaches_host |= has_atomics(model, memory);
            let only_reads =
                memory.flags & CL_MEM_READ_ONLY != 0 || passing.is_some_and(Passing::only_reads);
            let effect = match only_reads {
                _ if memory.is_fine_grained() => Effect::Shares,
                true => Effect::MayRead,
                false => Effect::MayWrite,
            };
            touches.push(Touch {
                memory: object.clone(),
                region: memory.whole(),
                effect,
                argument: Some(index),
            });
        }
        Self { touches, host: None, launch: Some(launch.into()), reaches_host }
    }

    /// A read of `part` into the `bytes` at `host`, or a write of it from there.
    pub(super) fn transfer(part: Part, effect: Effect, host: Address, bytes: Region) -> Self {
        let host_use = if effect.is_write() { HostUse::Reads } else { HostUse::Writes };
        Self::single(part.touch(effect), Some(host_use(host, bytes)))
    }

    pub(super) fn copy(source: Part, target: Part) -> Self {
        let touches = vec![source.touch(Effect::Reads), target.touch(Effect::Writes)];
        Self { touches, ..Self::default() }
    }

    pub(super) fn fill(part: Part) -> Self {
        Self::single(part.touch(Effect::Writes), None)
    }

    pub(super) fn map(part: Part, flags: u64) -> Self {
        // The program may look at any of the bytes or at none, and what it writes arrives with the unmap.
        let effect = if flags == CL_MAP_READ { Effect::Reads } else { Effect::MayRead };
        Self::single(part.touch(effect), Some(HostUse::Maps { flags }))
    }

    pub(super) fn unmap(memory: Tracked, mapping: Mapping) -> Self {
        let region = if mapping.is_for_writing { mapping.region } else { Region::linear(0, 0) };
        Self::single(
            Part { memory, region }.touch(Effect::MayWrite),
            Some(HostUse::Unmaps(mapping)),
        )
    }

    fn single(touch: Touch, host: Option<HostUse>) -> Self {
        Self { touches: vec![touch], host, ..Self::default() }
    }
}

/// Whether it is shared memory in which atomic operations give order, or lies in some.
fn has_atomics(model: &Model, memory: &Memory) -> bool {
    let is_atomic = |it: &Memory| it.is_fine_grained() && it.flags & CL_MEM_SVM_ATOMICS != 0;
    let allocation = memory.host.and_then(|host| model.svm_at(host));
    is_atomic(memory) || allocation.is_some_and(|(it, _)| it.data.memory().is_some_and(is_atomic))
}
