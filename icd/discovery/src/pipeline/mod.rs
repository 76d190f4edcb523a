//! The steps put together: candidates → loaded drivers → ordered platforms, and the report.

mod discovery;
pub mod probe_child;
pub mod report;
pub mod transcript;
pub mod warnings;

pub use discovery::{Discovery, check_system_backing};
