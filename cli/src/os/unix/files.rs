//! Folders and permissions.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::os::Access;

/// A path at which no loader finds a folder or a vendor file.
pub(crate) const NOWHERE: &str = "/dev/null/none.icd";

/// The folders in which a prefix may keep its shared libraries.
pub(crate) fn library_folders_of(prefix: &Path) -> Vec<PathBuf> {
    let multiarch = entries(&prefix.join("lib"), |name| name.contains("-linux-"));
    ["lib", "lib64", "lib32"].map(|name| prefix.join(name)).into_iter().chain(multiarch).collect()
}

/// Makes a folder and those above it.
pub(crate) fn make_folder(folder: &Path, access: Access) -> io::Result<()> {
    let new: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(folder)?;
    let open_up = |folder| fs::set_permissions(folder, Permissions::from_mode(0o755));
    new.into_iter().filter(|_| access == Access::Everyone).try_for_each(open_up)
}

/// A temporary folder that no other user can look into.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("clmux-").permissions(Permissions::from_mode(0o700)).tempdir()
}

/// The file whose lock stands for the folder's.
pub(crate) fn open_for_locking(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Gives a file the owner and permissions of the one that it replaces, or else lets all read it.
pub(crate) fn give_access(file: &File, old: Option<&Metadata>) -> io::Result<()> {
    if let Some(old) = old {
        // Only root can give a file away, and only root is likely to edit another's.
        _ = fchown(file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(old.map_or(Permissions::from_mode(0o644), Metadata::permissions))
}

/// Whether this user may not read and write the file. It is not opened, which would wake a device.
pub(crate) fn is_forbidden(file: &Path) -> bool {
    let wanted = rustix::fs::Access::READ_OK | rustix::fs::Access::WRITE_OK;
    rustix::fs::access(file, wanted).is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
}

/// The folder's entries whose names are `wanted`, in order.
pub(crate) fn entries(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let chosen = all.filter(|entry| wanted(&entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = chosen.map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

/// The first bytes of a regular file; none if it may not be read.
pub(super) fn start_of(file: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if file.is_file() {
        _ = File::open(file).and_then(|file| file.take(1024).read_to_end(&mut start));
    }
    start
}

pub(crate) fn is_pipe(file: &Metadata) -> bool {
    file.file_type().is_fifo()
}

/// Whether stdout or stderr leads to this file, and writes at a place of its own there.
pub(crate) fn is_overwritten_by_output(file: &File) -> bool {
    let identity = |descriptor| rustix::fs::fstat(descriptor).ok().map(|it| (it.st_dev, it.st_ino));
    [rustix::stdio::stdout(), rustix::stdio::stderr()].into_iter().any(|output| {
        let appends =
            rustix::fs::fcntl_getfl(output).is_ok_and(|it| it.contains(rustix::fs::OFlags::APPEND));
        !appends && identity(output) == identity(file.as_fd())
    })
}
