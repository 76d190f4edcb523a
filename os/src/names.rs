//! The names by which libraries are asked for.

#![forbid(unsafe_code)]

use std::path::Path;

/// Whether `name` has no folder part, and so goes to the dynamic linker's search.
pub fn is_bare(name: &Path) -> bool {
    name.parent().is_some_and(|parent| parent.as_os_str().is_empty())
}
