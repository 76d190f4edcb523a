//! What the command prints.

#![forbid(unsafe_code)]

use std::fmt::Display;
use std::io::{self, Write};

use clmux_os::escaped;
use serde::Serialize;

/// Prints to stdout, with styles only on a terminal. A reader that has left is no error.
pub(crate) fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub(crate) fn print_line(line: impl Display) -> io::Result<()> {
    print(&(escaped(line) + "\n"))
}

pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Tells the user something beside the result.
pub(crate) fn remark(text: impl Display) {
    eprintln!("clmux: {}", escaped(text));
}

/// `1 device`, `2 devices`, `no devices`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    match number {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}

/// Puts a path into JSON as text, whatever its bytes.
pub(crate) fn serialize_path<S: serde::Serializer>(
    path: &std::path::Path,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}
