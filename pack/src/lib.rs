//! What a prefix holds, and how its libraries are built. `cargo xtask dist`, `clmux install` and
//! the command's build script all go by this.

#![forbid(unsafe_code)]

mod content;
mod import_library;
mod layout;
mod libraries;
mod tool;

pub use content::Content;
pub use layout::{BuiltFiles, Layout, Part};
pub use libraries::Libraries;
