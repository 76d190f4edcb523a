//! The settings and the log of clmux's loader, for a layer that it brings in by itself.
//!
//! Such a layer names [`export_loader_link!`](crate::export_loader_link). Before the loader starts
//! it, it then passes the controls that are in force, from the environment and the settings files.

use std::ffi::{CStr, CString, c_char};
use std::sync::OnceLock;

use crate::report::output::complain;

#[doc(hidden)]
pub type Log = unsafe extern "system" fn(is_warning: bool, message: *const c_char);

/// Each `NAME=value`, and the log.
static LINK: OnceLock<(Vec<CString>, Log)> = OnceLock::new();

/// Has clmux's loader give this layer what [`loader`](crate::loader) offers.
#[macro_export]
macro_rules! export_loader_link {
    () => {
        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "system" fn clmuxLinkLayer(
                settings: *const *const ::std::ffi::c_char,
                count: usize,
                log: $crate::loader::Log,
            ) {
                // SAFETY: clmux's loader passes that many strings, and is never unloaded.
                unsafe { $crate::loader::link(settings, count, log) }
            }
        };
    };
}

/// # Safety
/// `settings` is an array of `count` C strings, and `log` can be called for ever.
#[doc(hidden)]
pub unsafe fn link(settings: *const *const c_char, count: usize, log: Log) {
    // SAFETY: the index is within the array, whose entries are C strings.
    let setting = |index| unsafe { CStr::from_ptr(*settings.add(index)) }.to_owned();
    LINK.get_or_init(|| ((0..count).map(setting).collect(), log));
}

/// Whether the loader is clmux's. Another one passes no settings and has no log.
pub fn is_linked() -> bool {
    LINK.get().is_some()
}

/// The value of a control, by its variable's name. The loader has checked it.
pub fn setting(name: &str) -> Option<&'static [u8]> {
    let mut settings = LINK.get()?.0.iter();
    settings.find_map(|it| it.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

/// Writes a line to the loader's log, at the level `warn`.
pub fn warn(message: &str) {
    log(true, message);
}

/// The same for what changes a program's results. It reaches stderr at any level but `off`.
pub fn insist(message: &str) {
    warn(message);
    if setting("CLMUX_LOG_HIDES_WARNINGS").is_some() {
        complain(&clmux_os::escaped(message));
    }
}

/// As [`warn`], at the level `info`.
pub fn inform(message: &str) {
    log(false, message);
}

fn log(is_warning: bool, message: &str) {
    if let (Some((_, log)), Ok(message)) = (LINK.get(), CString::new(message.replace('\0', "\\0")))
    {
        // SAFETY: the loader's function takes a C string, and keeps no pointer to it.
        unsafe { log(is_warning, message.as_ptr()) };
    }
}
