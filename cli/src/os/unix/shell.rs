//! Lines for the user to paste into a shell.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::path::Path;
use std::{env, fs};

use super::{is_root, own_executable};

/// `word` as one word of the shell, with no control character in it.
pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let bare = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-+:,@".contains(&byte);
    match word.as_ref().to_str() {
        Some(text) if !text.is_empty() && text.bytes().all(bare) => text.into(),
        Some(text) if !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", word.as_ref().as_encoded_bytes().escape_ascii()),
    }
}

/// The word that starts this very command.
pub(crate) fn own_name() -> String {
    let first = which::which("clmux").ok().and_then(|file| fs::canonicalize(file).ok());
    if first == own_executable().ok() { "clmux".into() } else { own_path() }
}

/// The same for an administrator, whose search path may be another.
pub(crate) fn own_path() -> String {
    if let Ok(path) = own_executable() { quote(path) } else { "clmux".into() }
}

pub(crate) fn as_administrator(command: &str) -> String {
    if is_root() { command.into() } else { format!("sudo {command}") }
}

pub(crate) fn set_variable(name: &str, value: impl AsRef<OsStr>) -> String {
    format!("export {name}={}", quote(value))
}

/// A line that puts `folder` before whatever the list holds when the line is run. It adds no empty
/// item, which would stand for the current folder. No list can name a folder whose path has a `:`.
pub(crate) fn put_first(list: &str, folder: &Path) -> Option<String> {
    env::join_paths([folder]).ok()?;
    Some(format!(r#"{}"${{{list}:+:${list}}}""#, set_variable(list, folder)))
}

pub(crate) fn unset_variable(name: &str) -> String {
    format!("unset {name}")
}

pub(crate) fn make_readable(path: &Path) -> String {
    as_administrator(&format!("chmod a+rX {}", quote(path)))
}

pub(crate) fn edit(file: &Path) -> String {
    with_rights_to(file, format!("${{EDITOR:-vi}} {}", quote(file)))
}

/// Makes `line` all that the file holds.
pub(crate) fn write_line(file: &Path, line: impl AsRef<OsStr>) -> String {
    format!(
        "printf '%s\\n' {} | {}",
        quote(line),
        with_rights_to(file, format!("tee {}", quote(file)))
    )
}

/// Takes a file out of the search without losing it.
pub(crate) fn set_aside(file: &Path) -> String {
    with_rights_to(
        file,
        format!("mv -i {} {}", quote(file), quote(file.with_added_extension("off"))),
    )
}

fn with_rights_to(file: &Path, command: String) -> String {
    if file.starts_with("/etc") { as_administrator(&command) } else { command }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::string::bytes_regex;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

        #[test]
        fn the_shell_reads_back_what_was_quoted(
            word in bytes_regex(r"(?-u)[ -~]{0,12}|[\x01-\xff]{0,12}").unwrap(),
        ) {
            let quoted = quote(OsStr::from_bytes(&word));
            prop_assert!(!quoted.contains(char::is_control));
            let script = format!("printf '[%s]' {quoted}");
            let output = Command::new("bash").args(["-c", &script]).output().unwrap();
            prop_assert_eq!(output.stdout, [b"[", &*word, b"]"].concat());
        }
    }
}
