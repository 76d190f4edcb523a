//! What the dynamic linker is told, and what it says.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

/// What to give the dynamic linker for the library `name`.
pub(crate) fn for_linker(name: &Path) -> Option<PathBuf> {
    Some(name.into())
}

/// The library that the dynamic linker's message says it could not find or use.
pub(crate) fn culprit<'a>(message: &'a str, asked_for: &str) -> Option<&'a str> {
    if cfg!(target_os = "android") {
        Some(message.split_once("library \"")?.1.split_once("\" not found")?.0)
    } else {
        // glibc's message is translated, but always begins with the object that is at fault.
        let after_name = message.strip_prefix(asked_for).filter(|rest| rest.starts_with(": "));
        Some(&message[..after_name.map(|_| asked_for.len()).or_else(|| message.find(": "))?])
    }
}
