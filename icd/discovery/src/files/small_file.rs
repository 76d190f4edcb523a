//! Reading files that are meant to be small, from folders that may hold anything.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

const LIMIT: u64 = 64 * 1024;

/// Why a file was not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum FileFault {
    #[error("it does not exist")]
    Absent,
    #[error("it is a link to nothing")]
    DanglingLink,
    #[error("it is a folder")]
    Folder,
    #[error("it is a FIFO, socket or device, not a regular file")]
    Special,
    #[error("permission to read it is denied")]
    Forbidden,
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("it is larger than 64 KiB")]
    TooLarge,
    #[error("it is saved as UTF-16")]
    Utf16,
}

impl FileFault {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Absent => "correct the name",
            Self::DanglingLink => "mend the link or remove it",
            Self::Folder | Self::Special | Self::TooLarge => {
                "replace it with the right file or remove it"
            }
            Self::Forbidden | Self::Unreadable(_) => "make it readable",
            Self::Utf16 => "save it as UTF-8",
        }
    }

    /// Tells a dangling link from no file. That takes a system call, so it is for files that
    /// ought to be there.
    pub(crate) fn explained(self, path: &Path) -> Self {
        if self == Self::Absent && path.is_symlink() { Self::DanglingLink } else { self }
    }
}

impl From<io::Error> for FileFault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Absent,
            io::ErrorKind::PermissionDenied => Self::Forbidden,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}

/// The bytes of a text file, less any UTF-8 byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<Vec<u8>, FileFault> {
    let (file, length) = open(path)?;
    if length > LIMIT {
        return Err(FileFault::TooLarge);
    }
    match read(&file, length)?.as_slice() {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, _, 0, 1..=255, ..] | [1..=255, 0, _, 0, ..] => {
            Err(FileFault::Utf16)
        }
        [0xEF, 0xBB, 0xBF, text @ ..] | text => Ok(text.to_vec()),
    }
}

/// A regular file, and its length.
pub(crate) fn open(path: &Path) -> Result<(File, u64), FileFault> {
    let file = clmux_os::without_waiting().read(true).open(path)?;
    match file.metadata()? {
        metadata if metadata.is_file() => Ok((file, metadata.len())),
        metadata if metadata.is_dir() => Err(FileFault::Folder),
        _ => Err(FileFault::Special),
    }
}

/// The next `length` bytes, or fewer at the end.
pub(crate) fn read(file: &File, length: u64) -> Result<Vec<u8>, FileFault> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
