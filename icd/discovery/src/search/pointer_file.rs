//! A vendor file or a layer file: a line of text that names a library.

use std::path::{Path, PathBuf};

use clmux_os::{self as os, is_bare};

use crate::files::small_file;
use crate::rejection::Rejection;

/// The library that `file` names. A relative path is relative to the file, past any link to it.
pub fn read(file: &Path) -> Result<PathBuf, Rejection> {
    let text =
        small_file::read_text(file).map_err(|fault| Rejection::BadFile(fault.explained(file)))?;
    let library = os::path_from_bytes(first_name(&text).ok_or(Rejection::NoLibraryNamed)?);
    // The dynamic linker makes the loader's folder of these.
    let from_origin = ["$ORIGIN", "${ORIGIN}"].iter().any(|origin| library.starts_with(origin));
    if library.is_absolute() || is_bare(&library) || from_origin {
        return Ok(library);
    }
    Ok(os::real_path(file).as_deref().unwrap_or(file).with_file_name(library))
}

/// The first line that is neither blank nor a comment. A NUL ends a line, as it does in C loaders.
fn first_name(text: &[u8]) -> Option<&[u8]> {
    let mut lines = text.split(|byte| matches!(byte, b'\n' | b'\r' | 0)).map(<[u8]>::trim_ascii);
    lines.find(|line| !line.is_empty() && !line.starts_with(b"#"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::string::bytes_regex;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_name_survives_whatever_surrounds_it(
            before in "([ \t]*(#[ -~]*)?(\n|\r\n|\r)){0,3}[ \t]{0,3}",
            name in bytes_regex(r"(?-u)[/a-z\x80-\xff]([ -~\x80-\xff]{0,20}[!-~\x80-\xff])?").unwrap(),
            after in "[ \t]{0,3}((\n|\r\n|\r)[ -~\n]{0,20})?",
        ) {
            let text = [before.as_bytes(), &name, after.as_bytes()].concat();
            prop_assert_eq!(first_name(&text), Some(&*name));
        }

        #[test]
        fn any_bytes_give_one_usable_name_or_none(text: Vec<u8>) {
            if let Some(name) = first_name(&text) {
                prop_assert!(!name.is_empty() && !name.iter().any(|byte| b"\n\r\0".contains(byte)));
            }
        }
    }
}
