//! The words in which the generated tables describe OpenCL. A `usize` is a parameter's place.

#![forbid(unsafe_code)]

pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) params: &'static [(&'static str, Shape)],
    pub(crate) gives: Gives,
    pub(crate) role: Role,
}

/// What a parameter holds.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Unsigned,
    Signed,
    Bool,
    /// A pointer that is never followed.
    Address,
    Enumerant,
    Flags(&'static Names),
    Handle(Kind),

    // Pointers to what the driver reads.
    Handles {
        kind: Kind,
        count: usize,
    },
    Text,
    Bytes {
        size: usize,
    },
    Triple,
    WorkSizes {
        dimensions: usize,
    },
    ContextProperties,
    Properties,
    ImageFormat,
    ImageDesc,
    BufferRegion,

    // Pointers to what the driver writes.
    Status,
    NewEvent,
    NewHandles {
        kind: Kind,
        room: usize,
        count: usize,
    },
    NewCount,
    NewSize,
    Answer {
        room: usize,
        size: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gives {
    Status,
    Object(Kind),
    Address,
    Nothing,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Retain(Kind),
    Release {
        kind: Kind,
        object: usize,
    },
    /// It enqueues a command. The wait list and its length stand just before `event`.
    Command {
        event: usize,
        blocking: Option<usize>,
        kernel: Option<usize>,
    },
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Platform,
    Device,
    Context,
    Queue,
    Mem,
    Sampler,
    Program,
    Kernel,
    Event,
    Svm,
}

impl Kind {
    pub(crate) const COUNT: usize = Self::Svm as usize + 1;

    /// How the names of such objects begin, and their type.
    pub(crate) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Platform => ("platform", "cl_platform_id"),
            Self::Device => ("device", "cl_device_id"),
            Self::Context => ("context", "cl_context"),
            Self::Queue => ("queue", "cl_command_queue"),
            Self::Mem => ("mem", "cl_mem"),
            Self::Sampler => ("sampler", "cl_sampler"),
            Self::Program => ("program", "cl_program"),
            Self::Kernel => ("kernel", "cl_kernel"),
            Self::Event => ("event", "cl_event"),
            Self::Svm => ("svm", "SVM allocation"),
        }
    }
}

/// Constants, sorted by value.
pub(crate) struct Names(pub(crate) &'static [(i64, &'static str)]);

impl Names {
    pub(crate) fn of(&self, value: i64) -> Option<&'static str> {
        let index = self.0.binary_search_by_key(&value, |&(value, _)| value).ok()?;
        Some(self.0[index].1)
    }
}
