//! The child's side of a probe.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use super::{BEGUN, SURVIVED, role};
use crate::search::{Candidate, Source};
use crate::{Discovery, Home, Platform, Settings, library, os};

/// Does to `library` all that start-up would, answers to `parent`, and ends the process.
///
/// # Safety
/// The library's code runs.
pub unsafe fn serve(role_name: &str, library: &Path, mut parent: impl Write) -> ! {
    let mut say = |words: &[u8]| _ = parent.write_all(words);
    end_with_the_parent();
    say(BEGUN);

    let variable =
        |name: &str| std::env::var_os(name).filter(|_| name == "OCL_ICD_ASSUME_ICD_EXTENSION");
    let (settings, home) = (Settings::from_sources(&variable, None, &Vec::new), Home::default());
    let source =
        if role_name == role(&Source::Backend) { Source::Backend } else { Source::Filenames };
    // SAFETY: the caller's promise.
    let (opened, mut discovery) =
        unsafe { (library::open(library), Discovery::new(&settings, &home)) };
    discovery.try_driver(Candidate::of_library(library.into(), source));
    discovery.platforms.iter_mut().for_each(Platform::ask_for_devices);

    let file = opened.as_ref().ok().and_then(os::Library::file);
    say(&[SURVIVED, file.as_deref().unwrap_or(library).as_os_str().as_encoded_bytes(), b"\0"]
        .concat());
    os::end_own_family()
}

/// Watches stdin, whose other end the parent holds. Returns only once the watch has begun: a new
/// thread may need the dynamic linker's lock, which a driver that hangs while loading would keep.
pub fn end_with_the_parent() {
    static WATCHING: Barrier = Barrier::new(2);
    thread::spawn(|| {
        let mut stdin = io::stdin().lock();
        WATCHING.wait();
        // On Windows, a read that blocks would block a DLL that asks what its stdin is.
        while !os::await_output(&stdin, Duration::MAX) {}
        _ = stdin.read(&mut [0]);
        os::end_own_family();
    });
    WATCHING.wait();
}
