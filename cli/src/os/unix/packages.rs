//! Asking the package manager about a file.

#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;

use super::output_of;

/// The package that owns this very file, and not what it links to.
pub(crate) fn package_of(file: &Path) -> Option<String> {
    let real = || Some(fs::canonicalize(file.parent()?).ok()?.join(file.file_name()?));
    let file = real().unwrap_or(file.into());
    let file = file.to_str()?;
    // dpkg takes a pattern, and answers `NAME[:ARCH][, …]: FILE` after any lines on diversions.
    let pattern = ["\\", "*", "?", "["].iter().fold(file.to_owned(), |pattern, special| {
        pattern.replace(special, &format!("\\{special}"))
    });
    let answer = output_of("dpkg-query", ["--search", &pattern])
        .or_else(|| output_of("rpm", ["--query", "--queryformat=%{NAME}\n", "--file", file]))
        .or_else(|| output_of("pacman", ["-Qqo", file]))
        .or_else(|| output_of("apk", ["info", "--quiet", "--who-owns", file]))?;
    answer.lines().last()?.split([':', ',']).next().map(str::to_owned)
}
