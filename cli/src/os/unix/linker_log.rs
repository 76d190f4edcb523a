//! Reading what glibc's dynamic linker logs under `LD_DEBUG=files`. It does not translate that.

#![forbid(unsafe_code)]

use std::path::PathBuf;

/// A library that a process tried to open, and never got.
pub(crate) struct Unopened {
    pub(crate) library: PathBuf,
    pub(crate) obstacle: Obstacle,
}

pub(crate) enum Obstacle {
    /// There is no usable file of its name.
    Absent,
    /// There is none for this library, which it needs.
    Needs(String),
    /// A symbol or a version is missing, as this message says.
    Error(String),
}

pub(crate) fn unopened_in(log: &str) -> Vec<Unopened> {
    // Each line begins with the number of the process.
    let lines = log.lines().filter_map(|line| Some(line.split_once(":\t")?.1));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).chain([""]).collect();
    let failures = lines.windows(2).filter_map(|pair| failure(pair[0], pair[1]));
    let opened: Vec<_> = lines.iter().filter_map(|line| opened_file(line)).collect();
    // A process may try several names and places for one library.
    let was_opened =
        |it: &Unopened| opened.iter().any(|file| file.file_prefix() == it.library.file_prefix());
    failures.filter(|it| !was_opened(it)).collect()
}

/// A failure shows only by what the linker does next.
fn failure(line: &str, next: &str) -> Option<Unopened> {
    if let Some(library) = file_in(next, "destroying link map") {
        let obstacle = match file_in(line, "needed by") {
            Some(needed) => Obstacle::Needs(needed.into()),
            None => Obstacle::Error(line.split_once(" lookup error: ")?.1.replace(" (fatal)", "")),
        };
        return Some(Unopened { library: library.into(), obstacle });
    }
    let library = file_in(line, "dynamically loaded by")?;
    let is_found = file_in(next, "generating link map").is_some() || opened_file(next).is_some();
    (!is_found).then(|| Unopened { library: library.into(), obstacle: Obstacle::Absent })
}

/// The name in `file=NAME [0];  EVENT…`.
fn file_in<'a>(line: &'a str, event: &str) -> Option<&'a str> {
    let (file, rest) = line.strip_prefix("file=")?.split_once("];  ")?;
    Some(file.rsplit_once(" [")?.0).filter(|_| rest.starts_with(event))
}

fn opened_file(line: &str) -> Option<PathBuf> {
    Some(line.strip_prefix("opening file=")?.rsplit_once(" [")?.0.into())
}
