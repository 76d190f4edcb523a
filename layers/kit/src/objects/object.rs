//! What is known of one object.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::api::description::Meaning;
use crate::api::kind::Kind;
use crate::api::param::ParamName;
use crate::call::Call;
use crate::generated::args::Args;
use crate::generated::functions::Function;
use crate::stack::site::Site;
use crate::values::arguments::Unpacker;
use crate::values::handle::Handle;

/// What never changes about an object. As text it is its name: `mem3`, or `kernel1<add>`.
pub struct Facts {
    /// What it is.
    pub kind: Kind,
    /// The program's handle for it.
    pub handle: Handle,
    /// Objects of a kind are numbered from 1, and no number is used twice.
    pub number: u64,
    /// A kernel's function.
    pub label: Option<Arc<str>>,
    /// The size in bytes of a memory object or an allocation.
    pub size: Option<u64>,
    /// Whether the program is to release it. Platforms, root devices and mutable commands are not.
    pub is_owned: bool,
    /// The function that gave it to the program. That is a `clRetain…` for one that was made out
    /// of the layer's sight.
    pub function: Function,
    /// The number of the thread that called that.
    pub thread: u32,
    /// Where, if [`Follow::sites`](crate::Follow::sites) is on.
    pub site: Option<Site>,
    pub(super) arguments: Arguments,
}

/// A call's arguments, with NULL for each pointer that was good only during the call.
pub(super) struct Arguments(Box<[u64]>);

impl Arguments {
    pub(super) fn of(call: &Call) -> Self {
        let lasting = |(&word, param): (&u64, &(_, Meaning))| {
            use Meaning::*;
            if matches!(param.1, Text | Properties(_) | Partition(_) | In(..) | Out(..) | Status) {
                0
            } else {
                word
            }
        };
        Self(call.words().iter().zip(call.function().params()).map(lasting).collect())
    }
}

impl Facts {
    /// The arguments of the call that made it. Lists, text and structures are NULL here: a layer
    /// that needs one copies it into its own data.
    pub fn args(&self) -> Args<'_> {
        // SAFETY: `Arguments::of` has left no pointer that could be followed.
        Args::unpack(&unsafe { Unpacker::new(self.function, &self.arguments.0, false) })
    }

    /// The argument of that call that is called `name`, such as `Param::flags`, as a number.
    pub fn argument(&self, name: impl ParamName) -> Option<u64> {
        Some(self.arguments.0[name.place_in(self.function)?])
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.prefix())?;
        f.write_str(itoa::Buffer::new().format(self.number))?;
        self.label.iter().try_for_each(|label| write!(f, "<{}>", label.escape_debug()))
    }
}

/// An object's [`Facts`], to which it dereferences, with what changes and the layer's own data.
pub struct Object<T = ()> {
    pub(super) facts: Facts,
    /// What it was made from: a kernel's program, an event's queue, a sub-buffer's buffer, a
    /// context's first device, and for most others the context.
    pub parent: Option<Arc<Self>>,
    /// The layer's own.
    pub data: T,
    pub(super) references: AtomicU64,
    pub(super) released_at: Mutex<Option<Site>>,
}

impl<T> Object<T> {
    /// How many references the program has to it.
    pub fn references(&self) -> u64 {
        self.references.load(Relaxed)
    }

    /// Where the program gave up the last, if it has and sites are followed.
    pub fn released_at(&self) -> Option<Site> {
        self.released_at.lock().filter(|_| self.references() == 0)
    }

    /// Itself or its nearest ancestor of this kind: its context, for instance.
    pub fn ancestor(&self, kind: Kind) -> Option<&Self> {
        std::iter::successors(Some(self), |object| object.parent.as_deref())
            .find(|it| it.kind == kind)
    }
}

impl<T> Deref for Object<T> {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl<T> fmt::Display for Object<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts.fmt(f)
    }
}
