//! The drivers on this machine: finding them without loading any, and changing what is registered.

#![forbid(unsafe_code)]

pub(crate) mod atomic;
pub(crate) mod installed;
pub(crate) mod refusal;
pub(crate) mod registration;
pub(crate) mod scope;
pub(crate) mod settings_file;
