//! Every call to the operating system that `std` does not cover. Each system offers the same names.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use clmux_dispatch::sync::AtomicRef;

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;

static AT_VERY_END: AtomicRef<fn()> = AtomicRef::none();

/// Has `hook` called when the process exits, as late as the system allows.
pub(crate) fn at_very_end(hook: &'static fn()) {
    AT_VERY_END.set(hook);
    #[cfg(windows)]
    stay_until_exit();
}

extern "C" fn very_end() {
    if let Some(hook) = AT_VERY_END.get() {
        hook();
    }
}
