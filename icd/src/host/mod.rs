//! Life in someone else's process: its settings, its log and its threads.

pub(crate) mod hint;
pub(crate) mod init_lock;
pub(crate) mod location;
mod log;
pub(crate) mod settings;
