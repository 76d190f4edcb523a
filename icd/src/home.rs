//! Where this copy of clmux is installed.

#![forbid(unsafe_code)]

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use crate::os;

#[derive(Default)]
pub struct Home {
    /// The loader's folder: that of the path it was loaded by, then that with links resolved.
    pub folders: Vec<PathBuf>,
    /// The folder above the real `lib` or `bin`.
    pub prefix: Option<PathBuf>,
}

impl Home {
    /// The home of the loader at `path`, which is absolute.
    pub fn of(path: &Path) -> Self {
        let real = os::real_path(path).unwrap_or_else(|_| path.to_owned());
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

/// A library lies in `PREFIX/lib`, `lib64` or `bin`, or in Debian's `PREFIX/lib/TRIPLET`. One that
/// lies elsewhere has no prefix: the folder above may be anybody's, as `/tmp` is.
fn prefix_of(library: &Path) -> Option<&Path> {
    let name =
        |folder: &Path| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut folder = library.parent()?;
    if name(folder).contains("-linux-") {
        folder = folder.parent()?;
    }
    folder.parent().filter(|_| matches!(&*name(folder), "lib" | "lib32" | "lib64" | "bin"))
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
