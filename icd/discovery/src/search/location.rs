//! Where this copy of clmux is installed.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Location {
    /// The loader's folder: that of the path it was loaded by, then that with links resolved.
    pub folders: Vec<PathBuf>,
    /// The folder above the real `lib` or `bin`.
    pub prefix: Option<PathBuf>,
}

impl Location {
    /// The location of the loader at `path`, which is absolute.
    pub fn of(path: &Path) -> Self {
        let real = has_link_near_end(path).then(|| clmux_os::real_path(path).ok()).flatten();
        let real = real.unwrap_or_else(|| path.to_owned());
        let mut folders: Vec<_> =
            [path, &real].iter().filter_map(|file| Some(file.parent()?.into())).collect();
        folders.dedup();
        Self { folders, prefix: prefix_of(&real).map(Path::to_owned) }
    }

    /// Where the `clmux` command of this prefix belongs.
    pub fn command(&self) -> Option<PathBuf> {
        Some(self.prefix.as_ref()?.join(format!("bin/clmux{EXE_SUFFIX}")))
    }
}

/// Whether a link or a `..` stands between the library and its prefix. Higher up, one changes only
/// how the folders are spelt, and is not worth a system call for each part of the path.
fn has_link_near_end(library: &Path) -> bool {
    let depth = if library.parent().is_some_and(is_triplet) { 3 } else { 2 };
    let is_unclear = |part: &Path| part.file_name().is_none() || part.is_symlink();
    cfg!(windows) || library.ancestors().take(depth).any(is_unclear)
}

fn is_triplet(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.to_string_lossy().contains("-linux-"))
}

/// A library lies in `PREFIX/lib`, `lib64` or `bin`, or in Debian's `PREFIX/lib/TRIPLET`. One that
/// lies elsewhere has no prefix: the folder above may be anybody's, as `/tmp` is.
fn prefix_of(library: &Path) -> Option<&Path> {
    let folder = library.parent()?;
    let folder = if is_triplet(folder) { folder.parent()? } else { folder };
    folder
        .parent()
        .filter(|_| ["lib", "lib32", "lib64", "bin"].iter().any(|it| folder.ends_with(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_is_above_the_library_folder() {
        let prefix = |library| prefix_of(Path::new(library));
        assert_eq!(prefix("/opt/x/lib/libOpenCL.so.1"), Some(Path::new("/opt/x")));
        assert_eq!(prefix("/usr/lib64/libOpenCL.so.1"), Some(Path::new("/usr")));
        assert_eq!(prefix("/usr/lib/x86_64-linux-gnu/libOpenCL.so.1"), Some(Path::new("/usr")));
        assert_eq!(prefix("/tmp/game/libOpenCL.so.1"), None);
    }
}
