//! What is known of the program's objects.

mod creation;
mod data;
mod device;
mod kernel;
mod learn;
mod mappings;
mod memory;
mod program;
mod table;

pub(crate) use creation::{BufferRequest, ImageRequest, QueueRequest};
pub(crate) use data::{Tracked, is_adopted, is_in_order};
pub(crate) use device::{Family, Limits};
pub(crate) use kernel::{Parameter, Passing, Signature, Value};
pub(crate) use mappings::Mapping;
pub(crate) use memory::{Accessor, HOST_ACCESS, Image, KERNEL_ACCESS, Shape, widened};
pub(crate) use program::{Build, Descriptions};
pub(crate) use table::Model;
