//! Editing the `[enabled]` table of `clmux.toml`, with the rest and all comments kept.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use toml_edit::{DocumentMut, Item, Value};

const TABLE: &str = "enabled";
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// The library ignores a larger file.
const LIMIT: usize = 64 * 1024;

/// The file's bytes; none if it is yet to be made.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        metadata => metadata?,
    };
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= LIMIT as u64, "it is larger than 64 KiB");
    Ok(fs::read(path)?)
}

/// Whether the table has a line for `driver`.
pub(crate) fn mentions(file: &[u8], driver: &str) -> Result<bool> {
    Ok(!switches(&mut parse(&text_of(file))?, driver).is_empty())
}

/// `file`, with `driver` switched on or off.
pub(crate) fn with_switch(file: &[u8], driver: &str, enabled: bool) -> Result<Vec<u8>> {
    let mut text = text_of(file);
    if !parse(&text)?.iter().any(|(key, _)| same(key, TABLE)) {
        // As text, since `toml_edit` would put a new table above the file's last comments.
        let gap = if text.is_empty() || text.ends_with("\n\n") { "" } else { "\n" };
        text += &format!("{gap}[{TABLE}]\n");
    }
    let mut document = parse(&text)?;
    let present = switches(&mut document, driver);
    if present.is_empty() {
        let table = document.iter_mut().find(|(key, _)| same(key, TABLE));
        let table = table.and_then(|(_, item)| item.as_table_like_mut());
        table.context("`enabled` is not a table")?.insert(driver, toml_edit::value(enabled));
    } else {
        for item in present {
            let old = item.as_value().with_context(|| format!("`{driver}` is a table"))?;
            let mut new = Value::from(enabled);
            *new.decor_mut() = old.decor().clone();
            *item = Item::Value(new);
        }
    }
    let edited = spliced(file, &document.to_string())?;
    ensure!(edited.len() <= LIMIT, "it would be larger than 64 KiB");
    Ok(edited)
}

fn same(key: &str, name: &str) -> bool {
    key.trim().to_lowercase() == name.to_lowercase()
}

/// Keys are case-blind, so there may be several.
fn switches<'a>(document: &'a mut DocumentMut, driver: &str) -> Vec<&'a mut Item> {
    let tables = document.iter_mut().filter(|(key, _)| same(key, TABLE));
    let entries =
        tables.filter_map(|(_, item)| item.as_table_like_mut()).flat_map(|t| t.iter_mut());
    entries.filter(|(key, _)| same(key, driver)).map(|(_, item)| item).collect()
}

fn parse(text: &str) -> Result<DocumentMut> {
    ensure!(!text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })
}

/// The file's lines, each ended by `\n`.
fn text_of(file: &[u8]) -> String {
    let body = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    String::from_utf8_lossy(body).lines().flat_map(|line| [line, "\n"]).collect()
}

/// `edited`, with the bytes of `file` for each line that is the same. Others end as their
/// neighbours do.
fn spliced(file: &[u8], edited: &str) -> Result<Vec<u8>> {
    let body = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    let old: Vec<_> = body.split_inclusive(|&byte| byte == b'\n').collect();
    let text = text_of(file);
    let mut unused: Vec<_> = text.lines().zip(old.iter().copied()).collect();

    let mut bytes = file[..file.len() - body.len()].to_vec();
    for (number, line) in edited.lines().enumerate() {
        let model = old.iter().take(number + 1).rfind(|line| line.ends_with(b"\n"));
        let crlf = model.is_some_and(|line| line.ends_with(b"\r\n"));
        let end: &[u8] = if crlf { b"\r\n" } else { b"\n" };
        match unused.iter().position(|(known, _)| *known == line) {
            Some(index) => {
                let (_, kept) = unused.remove(index);
                bytes.extend([kept, if kept.ends_with(b"\n") { b"" } else { end }].concat());
            }
            None => {
                let garbled = line.contains('\u{FFFD}') && str::from_utf8(file).is_err();
                ensure!(!garbled, "the line to change is not UTF-8 text; save it as UTF-8");
                bytes.extend([line.as_bytes(), end].concat());
            }
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn disabled(file: &str) -> String {
        String::from_utf8(with_switch(file.as_bytes(), "pocl", false).unwrap()).unwrap()
    }

    #[test]
    fn the_switch_goes_into_the_table_however_that_is_written() {
        assert_eq!(disabled(""), "[enabled]\npocl = false\n");
        assert_eq!(disabled("# mine"), "# mine\n\n[enabled]\npocl = false\n");
        assert_eq!(disabled("[Enabled]\nPoCL=true # why\n"), "[Enabled]\nPoCL=false # why\n");
        assert_eq!(disabled("enabled.a = true\n"), "enabled.a = true\nenabled.pocl = false\n");
        assert_eq!(disabled("enabled = { pocl = 1 }\n"), "enabled = { pocl = false }\n");
        assert_eq!(
            disabled("[program.x.enabled]\npocl = true\n"),
            "[program.x.enabled]\npocl = true\n\n[enabled]\npocl = false\n"
        );
    }

    #[test]
    fn a_comment_in_another_encoding_is_kept_or_the_edit_refused() {
        let edited = with_switch(b"# caf\xE9\r\n", "a", false).unwrap();
        assert_eq!(edited, b"# caf\xE9\r\n\r\n[enabled]\r\na = false\r\n");
        assert!(with_switch(b"[enabled]\na = true # caf\xE9\n", "a", false).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn switching_off_and_on_gives_back_every_byte(
            file in "\u{FEFF}?( ?(#[ -~é]{0,9})?\r?\n){0,3}\\[(enabled|ENABLED)\\] ?\r?\n(#[ -~]{0,9}\r?\n)? ?(pocl|\"PoCL\") ?= ?true( #[ -~]{0,9})?\r?\n( ?(#[ -~]{0,9})?\r?\n){0,3}",
        ) {
            let off = disabled(&file);
            prop_assert_eq!(off.len(), file.len() + 1);
            prop_assert_eq!(with_switch(off.as_bytes(), "pocl", true).unwrap(), file.as_bytes());
        }

        #[test]
        fn any_name_is_written_so_that_it_is_found(name in "[!-~é]([ -~é]{0,8}[!-~é])?") {
            prop_assert!(mentions(&with_switch(b"", &name, false).unwrap(), &name).unwrap());
        }
    }
}
