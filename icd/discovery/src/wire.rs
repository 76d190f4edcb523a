//! What serde needs to carry a rejection from one of our processes to another.

#![forbid(unsafe_code)]

use std::path::Path;

use serde::{Deserialize, Deserializer, Serializer};

/// A string of our own source. Under this name, serde does not try to borrow it from its input.
pub(crate) type Literal = &'static str;

/// Only the command reads these, and few of them.
pub(crate) fn leaked<'a, D: Deserializer<'a>>(from: D) -> Result<Literal, D::Error> {
    Ok(String::deserialize(from)?.leak())
}

/// For a path that is only shown: serde would refuse one that is not UTF-8.
pub(crate) fn lossy<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&path.to_string_lossy())
}
