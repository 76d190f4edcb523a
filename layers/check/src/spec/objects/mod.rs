//! Making and using the objects that are neither memory nor kernels.

pub(super) mod command_buffers;
pub(super) mod programs;
pub(super) mod setup;
pub(super) mod sub_devices;
