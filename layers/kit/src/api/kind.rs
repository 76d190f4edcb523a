//! The kinds of object.

#![forbid(unsafe_code)]

/// What a handle stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Platform,
    Device,
    Context,
    Queue,
    Mem,
    Sampler,
    Program,
    Kernel,
    Event,
    /// An allocation of shared virtual memory or of Intel's unified shared memory. Its address
    /// serves as its handle.
    Svm,
    CommandBuffer,
    MutableCommand,
    Semaphore,
    Accelerator,
}

/// Each kind, how the names of such objects begin, and its type.
const KINDS: [(Kind, &str, &str); Kind::COUNT] = [
    (Kind::Platform, "platform", "cl_platform_id"),
    (Kind::Device, "device", "cl_device_id"),
    (Kind::Context, "context", "cl_context"),
    (Kind::Queue, "queue", "cl_command_queue"),
    (Kind::Mem, "mem", "cl_mem"),
    (Kind::Sampler, "sampler", "cl_sampler"),
    (Kind::Program, "program", "cl_program"),
    (Kind::Kernel, "kernel", "cl_kernel"),
    (Kind::Event, "event", "cl_event"),
    (Kind::Svm, "svm", "SVM allocation"),
    (Kind::CommandBuffer, "cmdbuf", "cl_command_buffer_khr"),
    (Kind::MutableCommand, "command", "cl_mutable_command_khr"),
    (Kind::Semaphore, "semaphore", "cl_semaphore_khr"),
    (Kind::Accelerator, "accelerator", "cl_accelerator_intel"),
];

impl Kind {
    /// How many kinds there are.
    pub const COUNT: usize = Self::Accelerator as usize + 1;

    /// Every kind, in the order of `kind as usize`.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|&(kind, ..)| kind)
    }

    /// How the names of such objects begin: the `mem` of `mem3`.
    pub fn prefix(self) -> &'static str {
        KINDS[self as usize].1
    }

    /// Its type in C, such as `cl_mem`.
    pub fn type_name(self) -> &'static str {
        KINDS[self as usize].2
    }
}
