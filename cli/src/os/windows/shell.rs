//! Lines for the user to paste into PowerShell.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::path::Path;

use clmux_discovery::system::system_folder;
use clmux_os::real_path;

use super::own_executable;

/// PowerShell takes the typographic ones for the plain one.
const APOSTROPHES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201A}', '\u{201B}'];

/// `word` as one argument of a command, with no control character in it.
pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    let text = word.as_ref().to_string_lossy();
    let is_bare = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || br"\/._-+:".contains(&byte));
    if is_bare { text.into() } else { string(&text) }
}

/// `text` as an expression.
fn string(text: &str) -> String {
    let spelt = text.chars().map(|character| match character {
        _ if character.is_control() => format!("' + [char]{} + '", u32::from(character)),
        _ if APOSTROPHES.contains(&character) => String::from_iter([character; 2]),
        _ => character.into(),
    });
    let quoted = format!("'{}'", spelt.collect::<String>());
    if text.contains(char::is_control) { format!("({quoted})") } else { quoted }
}

/// The words that start this very command.
pub(crate) fn own_name() -> String {
    let first = which::which("clmux.exe").ok().and_then(|file| real_path(file).ok());
    if first == own_executable().and_then(real_path).ok() { "clmux".into() } else { own_path() }
}

/// The same for an administrator, whose search path may be another.
pub(crate) fn own_path() -> String {
    own_executable().map_or("clmux".into(), |path| format!("& {}", quote(path)))
}

/// Few machines have a `sudo`, so this is a comment.
pub(crate) fn as_administrator(command: &str) -> String {
    format!("<# as administrator #> {command}")
}

pub(crate) fn set_variable(name: &str, value: impl AsRef<OsStr>) -> String {
    format!("$env:{name} = {}", string(&value.as_ref().to_string_lossy()))
}

pub(crate) fn unset_variable(name: &str) -> String {
    format!("$env:{name} = $null")
}

pub(crate) fn make_readable(path: &Path) -> String {
    // The group Users, whose name depends on the language.
    as_administrator(&format!("icacls {} /grant '*S-1-5-32-545:RX'", quote(path)))
}

pub(crate) fn edit(file: &Path) -> String {
    with_rights_to(file, format!("notepad {}", quote(file)))
}

/// Takes a file out of the search without losing it.
pub(crate) fn set_aside(file: &Path) -> String {
    let new = quote(file.with_added_extension("off"));
    with_rights_to(file, format!("Move-Item -LiteralPath {} -Destination {new}", quote(file)))
}

fn with_rights_to(file: &Path, command: String) -> String {
    let is_systems = system_folder().is_some_and(|folder| file.starts_with(folder));
    if is_systems { as_administrator(&command) } else { command }
}
