//! Handles. Safe code gets them only from calls and from the driver, and cannot make them up.

#![forbid(unsafe_code)]

use std::fmt;

use crate::api::kind::Kind;

/// A handle of any kind. It may be NULL, released or garbage, if the program passed such a one.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle(pub(crate) usize);

impl Handle {
    /// Its value, as the program sees it.
    pub fn address(self) -> usize {
        self.0
    }

    /// Whether it is NULL.
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The same handle with a type, for one whose kind is known.
    pub fn cast<T: Typed>(self) -> T {
        T::from_handle(self)
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.write_str("NULL") } else { write!(f, "{:#x}", self.0) }
    }
}

/// A handle whose kind is in its type.
pub trait Typed: Copy + Into<Handle> {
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
        pub struct $name(Handle);

        impl $name {
            /// No object.
            pub const NULL: Self = Self(Handle(0));
        }

        impl Typed for $name {
            const KIND: Kind = Kind::$name;

            fn from_handle(handle: Handle) -> Self {
                Self(handle)
            }
        }

        impl From<$name> for Handle {
            fn from(typed: $name) -> Self {
                typed.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = Handle;

            fn deref(&self) -> &Handle {
                &self.0
            }
        }
    )*};
}
handles!(Platform, Device, Context, Queue, Mem, Sampler, Program, Kernel, Event);
handles!(CommandBuffer, MutableCommand, Semaphore, Accelerator);
