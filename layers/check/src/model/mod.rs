//! What is known of the program's objects.

mod creation;
mod data;
mod device;
mod kernel;
mod learn;
mod memory;
mod program;
mod table;

pub(crate) use creation::{BufferRequest, ImageRequest, QueueRequest};
pub(crate) use data::{Data, Tracked, is_adopted, is_in_order};
pub(crate) use device::Limits;
pub(crate) use kernel::{Passing, Signature, Value};
pub(crate) use memory::{Accessor, HOST_ACCESS, Image, KERNEL_ACCESS, Mapping, Shape, widened};
pub(crate) use program::Build;
pub(crate) use table::Model;
