//! Intel's offline compiler.

mod devices;
mod library;
mod package;
mod quiet;

pub(crate) use library::{InputFile, Ocloc, availability};

/// Whether `text` is three numbers with dots between, as ocloc writes versions and devices.
pub(crate) fn is_version(text: &str) -> bool {
    text.split('.').map(|number| number.parse::<u32>().is_ok()).eq([true; 3])
}
