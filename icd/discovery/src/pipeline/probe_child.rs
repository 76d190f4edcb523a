//! The child's side of a probe.

use std::io::Write;
use std::path::Path;

use super::discovery::Discovery;
use crate::driver::library::{self, Library};
use crate::platform::Platform;
use crate::probe::{BEGUN, SURVIVED, role};
use crate::search::{Candidate, Location, Source};
use crate::settings::Settings;

/// Does to `library` all that start-up would, answers to `parent`, and ends the process.
///
/// # Safety
/// The library's code runs.
pub unsafe fn serve(role_name: &str, library: &Path, mut parent: impl Write) -> ! {
    let mut say =
        |records: &[&[u8]]| _ = parent.write_all(&[b"\0", &*records.join(&0), b"\0"].concat());
    clmux_os::end_with_the_parent();
    say(&[BEGUN]);

    let variable =
        |name: &str| std::env::var_os(name).filter(|_| name == "OCL_ICD_ASSUME_ICD_EXTENSION");
    let (settings, location) =
        (Settings::from_sources(&variable, None, &Vec::new), Location::default());
    let source =
        if role_name == role(&Source::Backend) { Source::Backend } else { Source::Filenames };
    // SAFETY: the caller accepts that the library's code runs.
    let (opened, mut discovery) =
        unsafe { (library::open(library), Discovery::new(&settings, &location)) };
    discovery.try_driver(Candidate::of_library(library.into(), source));
    discovery.platforms.iter_mut().for_each(Platform::ask_for_identities);

    let file = opened.as_ref().ok().and_then(Library::file);
    say(&[SURVIVED, file.as_deref().unwrap_or(library).as_os_str().as_encoded_bytes()]);
    clmux_os::end_own_process_group()
}
