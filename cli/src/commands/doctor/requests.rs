//! Which loader a program asks for, read from its files.
//!
//! The dynamic linker could log that, but it keeps its log open in the program, under a number that
//! the program may take for a file of its own.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clmux_os::{is_bare, path_from_bytes};

use crate::os::{self, Links};

/// How the names of loaders begin. A Python wheel's goes on with a hash.
const STEM: &str = "libOpenCL";

pub(super) struct Request {
    pub(super) name: PathBuf,
    pub(super) asker: PathBuf,
    /// What the name leads to without clmux.
    pub(super) file: Option<PathBuf>,
}

/// Those of a process that got to our loader with these `libraries` and `scripts`.
pub(super) fn of_process(
    executable: &Path,
    libraries: &BTreeSet<PathBuf>,
    scripts: &BTreeSet<PathBuf>,
) -> Vec<Request> {
    // A descriptor's name would stand for one of ours.
    let libraries = libraries.iter().filter(|it| !is_loader(it) && !os::names_a_descriptor(it));
    let files: Vec<_> = [executable].into_iter().chain(libraries.map(PathBuf::as_path)).collect();
    let program = Links::of(executable).unwrap_or_default();
    let linked = linked_by(&files, &program);
    if !linked.is_empty() {
        return linked;
    }

    // It opened the loader itself. The name is lost by now, but some file has it as a string.
    let mut named = Vec::new();
    for file in files {
        let names = names_in(&os::constants_of(file).unwrap_or_default(), b"\0");
        named.extend(names.into_iter().map(|name| request(name, file, &program)));
    }
    for script in scripts.iter().filter(|it| it.is_file() && !os::names_a_descriptor(it)) {
        let names = names_in(&fs::read(script).unwrap_or_default(), b"'\"");
        named.extend(names.into_iter().map(|name| request(name, script, &program)));
    }
    Vec::from_iter(only_outcome(named))
}

/// Those of a program that never got to our loader, and so may not have opened any.
pub(super) fn of_unreached(words: &[OsString]) -> Vec<Request> {
    let Some((executable, _)) = os::executed(words) else { return Vec::new() };
    let libraries = os::dependencies(&executable);
    let libraries = libraries.iter().map(|(_, file)| file.as_path());
    let files: Vec<_> = [executable.as_path()].into_iter().chain(libraries).collect();
    linked_by(&files, &Links::of(&executable).unwrap_or_default())
}

fn linked_by(files: &[&Path], program: &Links) -> Vec<Request> {
    let mut requests = Vec::new();
    for file in files {
        let needed = Links::of(file).unwrap_or_default().needed.into_iter();
        requests.extend(needed.filter(|it| is_loader(it)).map(|it| request(it, file, program)));
    }
    requests
}

fn request(name: PathBuf, asker: &Path, program: &Links) -> Request {
    let file = Links::of(asker).unwrap_or_default().files_for(&name, program).into_iter().next();
    Request { name, asker: asker.into(), file }
}

/// The request that succeeds, or the one that fails, if that does not depend on which of the names
/// is tried first. Where several files have names, nothing says which of them asked.
fn only_outcome(named: Vec<Request>) -> Option<Request> {
    if named.iter().any(|it| it.asker != named[0].asker) {
        return None;
    }
    let (found, missing): (Vec<_>, Vec<_>) = named.into_iter().partition(|it| it.file.is_some());
    let real = |request: &Request| request.file.as_ref()?.canonicalize().ok();
    if found.iter().any(|it| real(it) != real(&found[0])) {
        return None;
    }
    // Only a bare name can have led to our loader.
    let possible = if found.is_empty() { missing } else { found };
    possible.into_iter().find(|it| is_bare(&it.name))
}

/// The names and paths of loaders that make up a whole string, between two of the `delimiters`.
fn names_in(bytes: &[u8], delimiters: &[u8]) -> BTreeSet<PathBuf> {
    let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/._-+".contains(byte);
    let is_delimiter = |byte: Option<&u8>| byte.is_some_and(|byte| delimiters.contains(byte));
    let mut names = BTreeSet::new();
    for at in memchr::memmem::find_iter(bytes, &format!("{STEM}.so")) {
        let start = at - bytes[..at].iter().rev().take_while(is_in_path).count();
        let end = at + bytes[at..].iter().take_while(is_in_path).count();
        let name = path_from_bytes(&bytes[start..end]);
        let is_whole =
            (start == 0 || is_delimiter(bytes.get(start - 1))) && is_delimiter(bytes.get(end));
        if is_whole && is_loader(&name) {
            names.insert(name);
        }
    }
    names
}

fn is_loader(name: &Path) -> bool {
    name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(STEM.as_bytes()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_name_counts_only_as_a_whole_string(
            name in r"(/[a-z0-9_-]{1,5}){0,3}/libOpenCL\.so|libOpenCL\.so(\.[0-9]){0,3}",
            noise in "[ -Né]{0,9}",
        ) {
            let whole = format!("{noise}\0{name}\0{noise}");
            prop_assert_eq!(names_in(whole.as_bytes(), b"\0"), [name.clone().into()].into());
            let parts = format!("{noise}\0no {name}\0{name} is missing\0mylibOpenCL.so\0{name}");
            prop_assert_eq!(names_in(parts.as_bytes(), b"\0"), [].into());
        }
    }
}
