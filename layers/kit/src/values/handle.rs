//! Handles. Safe code gets them only from calls and from the driver, and cannot make them up.

#![forbid(unsafe_code)]

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::api::kind::Kind;

/// A handle of any kind. It may be NULL, released or garbage, if the program passed such a one.
///
/// It remembers the kind of the parameter or the result that it came from, so that [`Self::cast`]
/// cannot give it another. Two are equal if their values are.
///
/// ```
/// # use clmux_kit::{Call, Kind, Mem};
/// fn buffers_of(call: &Call) -> Vec<Mem> {
///     let buffers = call.handles().into_iter().filter(|&(_, kind, _)| kind == Kind::Mem);
///     buffers.map(|(_, _, handle)| handle.cast()).collect()
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Handle {
    address: usize,
    kind: Option<Kind>,
}

impl Handle {
    /// With no `kind` it is only a value to look up.
    #[inline]
    pub(crate) const fn new(address: usize, kind: Option<Kind>) -> Self {
        Self { address, kind }
    }

    /// Its value, as the program sees it.
    #[inline]
    pub fn address(self) -> usize {
        self.address
    }

    /// Whether it is NULL.
    #[inline]
    pub fn is_null(self) -> bool {
        self.address == 0
    }

    /// The same handle with its type. It is NULL if the handle is not known to be of that kind.
    #[inline]
    pub fn cast<T: Typed>(self) -> T {
        T::from_handle(self)
    }
}

impl PartialEq for Handle {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl Eq for Handle {}

impl PartialOrd for Handle {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Handle {
    fn cmp(&self, other: &Self) -> Ordering {
        self.address.cmp(&other.address)
    }
}

impl Hash for Handle {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.write_str("NULL") } else { write!(f, "{:#x}", self.address) }
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A handle whose kind is in its type. Only the kit's own types are.
pub trait Typed: Copy + Into<Handle> + sealed::Sealed {
    /// The kind of object that it stands for.
    const KIND: Kind;

    #[doc(hidden)]
    fn from_handle(handle: Handle) -> Self;
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[doc = concat!("A [`Handle`] of the kind [`Kind::", stringify!($name), "`].")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) usize);

        impl $name {
            /// No object.
            pub const NULL: Self = Self(0);

            /// Its value, as the program sees it.
            #[inline]
            pub fn address(self) -> usize {
                self.0
            }

            /// Whether it is NULL.
            #[inline]
            pub fn is_null(self) -> bool {
                self.0 == 0
            }
        }

        impl sealed::Sealed for $name {}

        impl Typed for $name {
            const KIND: Kind = Kind::$name;

            #[inline]
            fn from_handle(handle: Handle) -> Self {
                Self(if handle.kind == Some(Self::KIND) { handle.address } else { 0 })
            }
        }

        impl From<$name> for Handle {
            #[inline]
            fn from(typed: $name) -> Self {
                Self::new(typed.0, Some(Kind::$name))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Handle::from(*self).fmt(f)
            }
        }
    )*};
}
handles!(Platform, Device, Context, Queue, Mem, Sampler, Program, Kernel, Event);
handles!(CommandBuffer, MutableCommand, Semaphore, Accelerator);
