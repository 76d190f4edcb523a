//! Libraries that the system lists outside the file system, as Windows does in its registry.

#![forbid(unsafe_code)]

use std::path::PathBuf;

use crate::rejection::Rejection;

pub struct RegistryList {
    pub place: String,
    pub entries: Vec<RegistryEntry>,
}

pub struct RegistryEntry {
    /// Where it is listed.
    pub place: String,
    pub library: PathBuf,
    /// Why the entry does not count.
    pub refusal: Option<Rejection>,
}
