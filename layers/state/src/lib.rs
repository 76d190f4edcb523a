//! The one model of a program's objects, which the tracer, the checker and the controls share.
//!
//! A tool makes a [`State`], says which kinds of object it wants described, and passes it each
//! `before` and `after`. What only that tool needs goes into each object's [`Known::own`]. Nothing
//! here judges a call or reports on one.
//!
//! | to know of | see |
//! |---|---|
//! | a device, and its driver's habits | [`Limits`], [`Quirks`] |
//! | what a call asks for | [`QueueRequest`], [`BufferRequest`], [`ImageRequest`] |
//! | a context or a queue | [`Context`], [`Queue`] |
//! | a buffer, an image or shared memory | [`Memory`], [`Region`] |
//! | a program's source, builds and binaries | [`Program`], [`binaries_given`], [`binaries_taken`] |
//! | a kernel's parameters and arguments | [`Kernel`] |
//! | a launch and its memory | [`Launch`] |
//! | a command buffer | [`CommandBuffer`] |
//! | what tells kernels apart | [`KernelId`] |
//! | the launches that may still be running | [`Unfinished`], [`Suspects`] |

#![forbid(unsafe_code)]

mod describe;
mod fingerprint;
mod kinds;
mod known;
mod launch;
mod learn;
mod loans;
mod table;
mod unfinished;

pub use fingerprint::hash_of;
pub use kinds::binaries::{binaries_given, binaries_taken};
pub use kinds::command_buffer::{CommandBuffer, records_command};
pub use kinds::device::Limits;
pub use kinds::kernel::{Groups, Kernel, Parameter, Passing, Signature, Value};
pub use kinds::memory::{HOST_ACCESS, Image, KERNEL_ACCESS, Memory, Shape, widened};
pub use kinds::program::{Build, Descriptions, Program, Source};
pub use kinds::queue::{Context, Queue};
pub use kinds::quirks::{Quirks, SubBuffers};
pub use kinds::region::{Region, meet};
pub use kinds::request::{BufferRequest, ImageRequest, QueueRequest};
pub use known::{Known, Tracked, is_adopted, is_in_order};
pub use launch::{KernelId, Launch, Operand, is_from_binary};
pub use table::{State, Wanted};
pub use unfinished::{Likeness, Suspect, Suspects, Ticket, Unfinished};
