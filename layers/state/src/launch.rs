//! One launch of a kernel, and what tells that kernel from others.

use std::sync::Arc;

use clmux_kit::{Function, Kind, Object};

use crate::kinds::kernel::{Passing, Value};
use crate::kinds::memory::Memory;
use crate::known::{Known, Tracked};

/// It stays as it is when the kernel's arguments are set anew, or its objects are released.
pub struct Launch<T> {
    pub kernel: Tracked<T>,
    pub global_size: Vec<usize>,
    /// `None` if the driver chooses.
    pub local_size: Option<Vec<usize>>,
    pub arguments: Arc<Vec<Value<Tracked<T>>>>,
}

/// An argument that leads to memory.
pub struct Operand<'a, T> {
    pub index: usize,
    pub object: &'a Tracked<T>,
    pub memory: &'a Memory,
    /// `None` if the driver does not describe the parameter.
    pub passing: Option<Passing>,
}

impl<T> Launch<T> {
    /// With the arguments that the kernel has now.
    pub fn new(
        kernel: Tracked<T>,
        global_size: Vec<usize>,
        local_size: Option<Vec<usize>>,
    ) -> Self {
        let arguments = kernel.data.kernel().map(|it| it.arguments()).unwrap_or_default();
        Self { kernel, global_size, local_size, arguments }
    }

    pub fn memory(&self) -> impl Iterator<Item = Operand<'_, T>> {
        let signature = self.kernel.data.kernel().map(|kernel| &kernel.signature);
        self.arguments.iter().enumerate().filter_map(move |(index, value)| {
            let Value::Object(object) = value else { return None };
            let (memory, passing) = (object.data.memory()?, signature?.passing(index));
            Some(Operand { index, object, memory, passing })
        })
    }
}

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
        Some(Self { name, source: fingerprint_of(kernel) })
    }
}

pub(crate) fn fingerprint_of<T>(kernel: &Object<Known<T>>) -> Option<u64> {
    kernel.parent.as_ref()?.data.program()?.fingerprint
}

/// Whether the program made the kernel from a binary, as from a cache that may be stale.
pub fn is_from_binary<T>(kernel: &Tracked<T>) -> bool {
    kernel.parent.as_ref().is_some_and(|it| it.function == Function::clCreateProgramWithBinary)
}
