//! The shared libraries that a command from `cargo install` carries inside it.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Each file under Cargo's name for it. Other builds carry none.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

pub(crate) fn is_carried() -> bool {
    !FILES.is_empty()
}

pub(crate) fn file(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find_map(|&(known, bytes)| (known == name).then_some(bytes))
}

pub(crate) fn holds(contents: &[u8]) -> bool {
    FILES.iter().any(|&(_, bytes)| bytes == contents)
}

/// A number that differs from build to build.
pub(crate) fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    hasher.finish()
}
