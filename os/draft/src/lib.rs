//! Writing a file so that readers see all of the old or all of the new: [`write`] a draft, and then
//! `persist` it. This is apart from `clmux-os`, so that the loader does not depend on `tempfile`.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// How the names of drafts begin. `ldconfig` would adopt one that began with `lib`.
pub const PREFIX: &str = ".clmux-draft-";

/// Who may read a draft.
#[derive(Clone, Copy)]
pub enum Readers {
    /// Whoever may read any new file.
    Usual,
    /// Only its owner, for a caller that goes on to set its permissions.
    Owner,
}

/// Puts `contents` on the disk beside `path`, whose folder exists. The draft vanishes unless it is
/// persisted.
pub fn write(path: &Path, contents: &[u8], readers: Readers) -> io::Result<NamedTempFile> {
    let (folder, mut builder) = (path.parent().unwrap_or(path), Builder::new());
    builder.prefix(PREFIX);
    let mut draft = match readers {
        Readers::Usual => builder.make_in(folder, |name| File::create_new(name))?,
        Readers::Owner => builder.tempfile_in(folder)?,
    };
    // Through the file, since the draft would put its own name into an error.
    draft.as_file_mut().write_all(contents)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_draft_has_its_readers_and_changes_nothing_until_it_is_persisted() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("file");
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        fs::write(path, "old").unwrap();

        assert_eq!(mode(write(path, b"new", Readers::Owner).unwrap().path()), 0o600);
        let draft = write(path, b"new", Readers::Usual).unwrap();
        assert_eq!(mode(draft.path()), mode(path));
        assert_eq!(fs::read(path).unwrap(), b"old");
        draft.persist(path).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
