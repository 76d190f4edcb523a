//! What tells one kernel from another, in any process.

use std::sync::Arc;

use clmux_kit::{Function, Kind, Object};

use crate::known::{Known, Tracked};

/// Generated kernels often share a name, as all of pyopencl's elementwise ones do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelId {
    pub name: Arc<str>,
    /// Its program's [`fingerprint`](crate::Program::fingerprint).
    pub source: Option<u64>,
}

impl KernelId {
    /// `None` for another kind of object.
    pub fn of<T>(kernel: &Object<Known<T>>) -> Option<Self> {
        let name = kernel.label.clone().filter(|_| kernel.kind == Kind::Kernel)?;
        let program = kernel.parent.as_ref().and_then(|parent| parent.data.program());
        Some(Self { name, source: program.and_then(|program| program.fingerprint) })
    }
}

/// Whether the program made the kernel from a binary, as from a cache that may be stale.
pub fn is_from_binary<T>(kernel: &Tracked<T>) -> bool {
    kernel.parent.as_ref().is_some_and(|it| it.function == Function::clCreateProgramWithBinary)
}
