//! Everything that users can set, read once from the environment and the settings files.

#![forbid(unsafe_code)]

mod all;
mod controls;
mod file;
mod origin;
mod program;
mod resolver;
#[cfg(test)]
mod tests;
mod values;

pub use all::Settings;
pub use controls::Control;
pub use file::FILE_NAME;
pub use origin::{Complaint, Malformed, Origin, SettingValue};
pub use program::program_names;
pub(crate) use program::script_of;
