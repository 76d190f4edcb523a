//! Telling an edit from what an editor does to any file that it saves.

use std::ffi::CString;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The source to build if `file` is an edit of `source`, or why the file cannot be built.
pub(super) fn between(source: &[u8], file: &[u8]) -> Result<Option<CString>, &'static str> {
    let text = cleaned(file);
    if lines(&text).eq(lines(&cleaned(source))) {
        Ok(None)
    } else if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        Err("it is in UTF-16; save it as UTF-8")
    } else if lines(&text).next().is_none() {
        Err("it is empty; delete it to have the original saved again")
    } else {
        CString::new(text).map(Some).or(Err("it has a NUL byte; save it as UTF-8, with none"))
    }
}

/// Without a byte-order mark, and with `\n` for each line end.
fn cleaned(text: &[u8]) -> Vec<u8> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let bytes = text.iter().enumerate().filter(|&(at, _)| !text[at..].starts_with(b"\r\n"));
    bytes.map(|(_, &byte)| if byte == b'\r' { b'\n' } else { byte }).collect()
}

/// Editors trim the ends of lines, and add or drop the last line end.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.trim_ascii_end().split_inclusive(|&byte| byte == b'\n');
    lines.map(<[u8]>::trim_ascii_end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_that_no_compiler_reads_is_refused_with_its_cause() {
        let cause = |file| between(b"k", file).unwrap_err();
        assert!(cause(b"\xff\xfek\0").contains("UTF-16"));
        assert!(cause(b"k\0").contains("NUL"));
        assert!(cause(b" \r\n").contains("empty"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn saving_is_no_edit_and_spoils_none(
            lines in prop::collection::vec("[a-z;]{1,4}", 1..5),
            mark in "\u{feff}?", end in "\n|\r\n|\r", pad in "[ \t]?", last in 0..3_usize,
        ) {
            let saved = |line_end: &str| format!("{mark}{}{}", lines.join(line_end), end.repeat(last));
            let source = lines.join("\n");
            prop_assert_eq!(between(source.as_bytes(), saved(&(pad + &end)).as_bytes()), Ok(None));
            let edited = CString::new(source + &"\n".repeat(last)).unwrap();
            prop_assert_eq!(between(b"other source", saved(&end).as_bytes()), Ok(Some(edited)));
        }
    }
}
