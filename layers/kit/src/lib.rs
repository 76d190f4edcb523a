//! A kit for writing OpenCL layers in safe Rust. `docs/layers.md` is the guide.
//!
//! A layer is a `cdylib` that implements [`Layer`] and names it in [`export_layer!`]:
//!
//! ```no_run
//! use clmux_kit::args::Args;
//! use clmux_kit::{Call, Function, Layer, Outcome, Output, Setup};
//!
//! struct Allocations(Output);
//!
//! impl Layer for Allocations {
//!     fn start(setup: &mut Setup) -> Result<Self, String> {
//!         setup.after([Function::clCreateBuffer]);
//!         Ok(Self(Output::open(None)?))
//!     }
//!
//!     fn after(&self, call: &Call, _: &Outcome) {
//!         if let Args::CreateBuffer(args) = call.args() {
//!             self.0.write(&format!("{} bytes at {}\n", args.size, call.site()));
//!         }
//!     }
//! }
//!
//! clmux_kit::export_layer!(Allocations, "allocations");
//! ```
//!
//! | To | Use |
//! |---|---|
//! | choose the calls that enter the layer | [`Setup`], [`Function`] |
//! | read a call's arguments | [`Call::args`] and [`args`]; [`Call::values`] for any function alike |
//! | refuse, change or answer a call | [`Verdict`], [`Layer::intercept`], [`Call::forward_with`], [`Call::answer`] |
//! | call the driver | [`Driver`] |
//! | run a kernel of its own with the program's arguments | [`Twin`] |
//! | follow objects | [`Objects`] |
//! | say where | [`Call::site`] |
//! | write | [`Output`], [`JsonList`], [`names`], [`text`], [`complain`] |
//! | read variables | [`settings`] |
//! | get the controls and the log of clmux's loader | [`loader`] |
//! | keep what must outlive a crash | [`Journal`], [`supervisor`] |
//!
//! # What the boundary does
//!
//! While a hook runs, `errno` is saved, `pthread_cancel` is put off, ThreadSanitizer looks away,
//! and a call from a signal handler does not enter the layer. A panic turns the layer off and lets the
//! program go on. A forked child gets a new layer, from [`Layer::restart`].
//!
//! # What is safe
//!
//! Safe code cannot hand a driver an address, a false length or a made-up handle, nor release what
//! it does not own. [`Driver::call`] and [`Call::forward_with`] take only [`SafeArguments`]. The
//! other calls have methods that own or borrow what they pass, or else need `unsafe`.
//!
//! # What stays the layer's duty
//!
//! The compiler checks none of these.
//!
//! - Hold no lock while the driver runs. Drivers call back into the program, which calls OpenCL. Dropping
//!   a [`Retained`] calls the driver.
//! - Give the driver no stale handle. A handle is a plain value, as in C, and is stale after its last
//!   release. [`Retained`] keeps one alive, but not the program's memory beneath a `CL_MEM_USE_HOST_PTR`
//!   buffer. A handle that the program passed is only as good as the program, and an output holds none
//!   until the driver has written it.
//! - Tell the program the truth. It trusts what it is given, so a false size in an answer, or a success
//!   whose outputs nobody wrote, can make it overrun its own memory. [`Objects`] trusts the same outputs.
//! - Keep kernels in bounds. The kit cannot check what a kernel does with another source, size or buffer,
//!   and on a CPU it runs in the program's memory.
//! - Know what a vendor's own flags and queries do. The kit knows those of the specification.
//! - Call no driver from [`Layer::finish`].

#![warn(missing_docs)]

mod api;
mod boundary;
mod call;
mod driver;
mod layer;
pub mod loader;
mod objects;
mod os;
mod report;
mod stack;
mod values;

#[rustfmt::skip]
mod generated {
    pub mod args;
    pub(crate) mod constants;
    pub(crate) mod functions;
    pub(crate) mod params;
    pub(crate) mod signatures;
}

pub use api::description::{Access, Element, Gives, Length, Meaning, Role};
pub use api::kind::Kind;
pub use api::names;
pub use api::param::ParamName;
#[doc(hidden)]
pub use boundary::exports;
pub use boundary::thunks::has_unseen_functions;
pub use call::{Call, EventCallback, Twin};
/// OpenCL's constants and the names of its integer types.
pub use clmux_dispatch::types as cl;
pub use driver::outcome::Outcome;
pub use driver::query::{ArgOf, BuildOf, ImageOf, ProfileOf, Subject, WorkGroupOf};
pub use driver::thread::{spawn, thread_number};
pub use driver::{Driver, HostBlock, Poller, Retained, StagedRead, Staging};
pub use generated::args;
pub use generated::functions::Function;
pub use generated::params::Param;
pub use layer::{Later, Layer, Setup, Verdict};
pub use objects::{Facts, Follow, Object, Objects};
pub use os::{break_into_debugger, now, thread_time, without_signals};
pub use report::counts::CallCount;
pub use report::in_flight::CallInFlight;
pub use report::journal::{Block, Journal};
pub use report::json_list::JsonList;
pub use report::output::{Output, complain};
pub use report::{settings, supervisor, text};
pub use stack::frame::Frame;
pub use stack::site::Site;
pub use values::arguments::{Arguments, SafeArguments};
pub use values::handle::*;
pub use values::plain::{Answer, BufferRegion, ImageDesc, ImageFormat, Item, Plain, Readable};
pub use values::pointer::{Address, Callback, In, Out};
pub use values::terminated::{Properties, Text};
pub use values::value::{Array, Value};
