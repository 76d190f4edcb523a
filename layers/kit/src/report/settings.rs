//! Environment variables, as people type them. One that is empty counts as not set.
//!
//! A layer does not start in a program with raised privileges, so these can be trusted.

#![forbid(unsafe_code)]

use std::env;
use std::path::PathBuf;

/// A variable's text, without the spaces around it.
pub fn text(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// A variable that names a file or a folder, exactly as it is.
pub fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// A variable that is on or off, and off if it is not set. The error names it.
pub fn switch(name: &str) -> Result<bool, String> {
    match text(name).map(|text| text.to_ascii_lowercase()).as_deref() {
        Some("1" | "true" | "yes" | "on") => Ok(true),
        None | Some("0" | "false" | "no" | "off") => Ok(false),
        Some(other) => Err(format!("{name} is {other:?}, but must be 1 or 0")),
    }
}

/// The items of a list that commas separate, without their spaces and without empty ones.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
