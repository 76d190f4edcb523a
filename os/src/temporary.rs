//! The files of embedded images, on systems that cannot load a library from memory.

#![forbid(unsafe_code)]

use std::env::consts::DLL_SUFFIX;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) const PREFIX: &str = "clmux-image-";

/// Writes a new file, under a name that this process has not used before.
pub(crate) fn write_in(folder: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    loop {
        let number = NEXT.fetch_add(1, Relaxed);
        let path = folder.join(format!("{PREFIX}{}-{number}{DLL_SUFFIX}", process::id()));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => {
                file?.write_all(bytes).inspect_err(|_| _ = fs::remove_file(&path))?;
                return Ok(path);
            }
        }
    }
}
