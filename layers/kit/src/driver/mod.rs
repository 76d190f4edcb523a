//! The layer's own calls to whatever lies beneath it.

mod beneath;
mod calls;
mod host_block;
pub(crate) mod outcome;
mod poller;
pub(crate) mod query;
mod staging;
pub(crate) mod thread;

pub(crate) use beneath::{Target, set_beneath};
pub use calls::{Driver, Retained};
pub use host_block::HostBlock;
pub use poller::Poller;
pub use staging::{StagedRead, Staging};
