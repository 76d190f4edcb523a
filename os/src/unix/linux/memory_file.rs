//! A file for the dynamic linker to load, made from bytes in memory.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::PathBuf;

/// A sealed file with no name in any folder. It is gone once closed and unmapped.
pub struct MemoryFile(File);

impl MemoryFile {
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
        // SAFETY: the name is a C string. Older C libraries have no function for this call.
        let made = unsafe { libc::syscall(libc::SYS_memfd_create, c"clmux-image".as_ptr(), flags) };
        let descriptor = checked(made as libc::c_int)?;
        // SAFETY: the descriptor is new, and ours alone.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(bytes)?;
        let seals =
            libc::F_SEAL_WRITE | libc::F_SEAL_GROW | libc::F_SEAL_SHRINK | libc::F_SEAL_SEAL;
        // SAFETY: the descriptor is open, and this command takes a number.
        checked(unsafe { libc::fcntl(descriptor, libc::F_ADD_SEALS, seals) })?;
        Ok(Self(file))
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
