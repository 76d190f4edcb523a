//! Programs that come with a file system of their own.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use super::files::start_of;

pub(crate) enum Packaging {
    /// A classic one is not confined.
    Snap {
        name: String,
        is_classic: bool,
    },
    Flatpak {
        id: String,
    },
    AppImage,
}

impl Packaging {
    /// That of the program for which `executable` runs, and sees these `words`.
    pub(crate) fn of(executable: &Path, words: &[OsString]) -> Option<Self> {
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        let words: Vec<_> = words.iter().map(|word| &**word).collect();
        if is_app_image(executable) {
            Some(Self::AppImage)
        } else if executable.ends_with("snap") {
            Self::of_snap(&words)
        } else if executable.ends_with("flatpak") {
            Some(Self::Flatpak { id: to_be_run(&words)?.into() })
        } else if Path::new(words.first()?).ends_with("sh") {
            Self::of_script(Path::new(words.get(1)?))
        } else {
            None
        }
    }

    /// A snap's command is a link to `snap`, called `NAME` or `NAME.APP`.
    fn of_snap(words: &[&str]) -> Option<Self> {
        let command = match words.first()?.rsplit('/').next()? {
            "snap" => to_be_run(words)?,
            link => link,
        };
        let name = command.split('.').next()?;
        let is_classic = ["/snap", "/var/lib/snapd/snap"].iter().any(|root| {
            let about = fs::read_to_string(format!("{root}/{name}/current/meta/snap.yaml"));
            about.is_ok_and(|text| text.lines().any(|line| line.trim() == "confinement: classic"))
        });
        Some(Self::Snap { name: name.into(), is_classic })
    }

    /// Flatpak exports each program as a script that has `exec /usr/bin/flatpak run …`.
    fn of_script(script: &Path) -> Option<Self> {
        let start = String::from_utf8_lossy(&start_of(script)).into_owned();
        let line = start.strip_prefix("#!")?.lines().find_map(|it| it.strip_prefix("exec "))?;
        let words: Vec<_> = line.split_whitespace().collect();
        let id = to_be_run(&words).filter(|_| Path::new(words[0]).ends_with("flatpak"))?;
        Some(Self::Flatpak { id: id.into() })
    }
}

/// The first word after `run` that is no option.
fn to_be_run<'a>(words: &[&'a str]) -> Option<&'a str> {
    let mut plain = words.iter().skip(1).copied().filter(|word| !word.starts_with('-'));
    if plain.next()? == "run" { plain.next() } else { None }
}

/// It has its mark in the padding of its ELF header.
fn is_app_image(file: &Path) -> bool {
    matches!(start_of(file).get(..11), Some([0x7F, b'E', b'L', b'F', .., b'A', b'I', 1 | 2]))
}
