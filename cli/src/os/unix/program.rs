//! What becomes of a command line when it is run.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clmux_discovery::files::binary::{Architecture, Headers};
use clmux_discovery::system::LOADER_NAME;
use rustix::process::{getgid, getuid};

use super::Links;
use super::files::start_of;
use super::packaging::Packaging;

/// The executable that ends up running for `words`, and the words that it sees. A script's `#!`
/// line is followed, through `env` too.
pub(crate) fn executed(words: &[OsString]) -> Option<(PathBuf, Vec<OsString>)> {
    const MOST_INTERPRETERS: usize = 5;
    let mut words = words.to_vec();
    for _ in 0..MOST_INTERPRETERS {
        let file = on_path(Path::new(words.first()?))?;
        let start = start_of(&file);
        let Some(line) = start.strip_prefix(b"#!") else {
            return Some((file.canonicalize().ok()?, words));
        };
        let line = line.split(|&byte| byte == b'\n').next()?.split(u8::is_ascii_whitespace);
        let mut line = line.filter(|word| !word.is_empty()).map(OsStr::from_bytes).peekable();
        if line.next_if(|first| Path::new(first).ends_with("env")).is_some() {
            let is_envs = |word: &&OsStr| {
                word.as_bytes().starts_with(b"-") || word.as_bytes().contains(&b'=')
            };
            while line.next_if(is_envs).is_some() {}
        }
        words.splice(..1, line.map(OsString::from).chain([file.into()]));
    }
    None
}

/// Why the program in this file, with these words, will not get a preloaded library, if it will not.
pub(crate) fn out_of_reach(executable: &Path, words: &[OsString]) -> Option<String> {
    let architecture = Headers::read(start_of(executable).as_slice())?.architecture;
    if architecture != Architecture::NATIVE {
        return Some(format!(
            "it is built for {architecture}, and this clmux for {}",
            Architecture::NATIVE
        ));
    }
    match Packaging::of(executable, words) {
        Some(Packaging::Snap { .. }) => return Some("it is a snap".into()),
        Some(Packaging::Flatpak { .. }) => return Some("it is a Flatpak".into()),
        // It may be static itself, but it only starts the program inside it.
        Some(Packaging::AppImage) => return None,
        None => {}
    }
    if gains_privileges(executable) {
        return Some(
            "it runs with raised privileges, by a set-uid or set-gid bit or by capabilities".into(),
        );
    }
    // The dynamic linker itself names no other, and heeds the variables.
    let is_linker = executable.file_name()?.as_bytes().starts_with(b"ld-");
    (!Links::of(executable)?.has_interpreter && !is_linker)
        .then(|| "it is linked statically".into())
}

/// The loader that the program in this file gets by itself, unless that is `ours`.
pub(crate) fn own_loader(executable: &Path, ours: &Path) -> Option<PathBuf> {
    let (links, ours) = (Links::of(executable)?, ours.canonicalize().ok());
    let mut files = links.files_for(LOADER_NAME.as_ref(), &links).into_iter();
    files.find(|file| file.canonicalize().ok() != ours)
}

fn gains_privileges(executable: &Path) -> bool {
    let Ok(file) = executable.metadata() else { return false };
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    file.mode() & 0o4000 != 0 && file.uid() != user
        || file.mode() & 0o2010 == 0o2010 && file.gid() != group
        || user != 0 && has_capabilities(executable)
}

#[cfg(target_os = "linux")]
fn has_capabilities(file: &Path) -> bool {
    rustix::fs::getxattr_query(file, "security.capability").is_ok_and(|size| size > 0)
}

#[cfg(not(target_os = "linux"))]
fn has_capabilities(_file: &Path) -> bool {
    false
}

fn on_path(program: &Path) -> Option<PathBuf> {
    if !clmux_os::is_bare(program) {
        return Some(program.to_owned()).filter(|file| file.is_file());
    }
    which::which(program).ok()
}
