//! Where this library lies, on disk and in memory.

use clmux_discovery::Location;
use clmux_os::Module;

/// Finds that out, for the work that loads drivers.
pub(crate) fn find() -> Location {
    let Some(module) = Module::own() else { return Location::default() };
    clmux_dispatch::set_own_code(module.span.clone());
    module.absolute_path().map_or_else(Location::default, |path| Location::of(&path))
}

/// All that runs when the DLL is attached: the counterpart of linking with `-z nodelete`.
#[cfg(windows)]
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn pin() {
        clmux_os::pin_own_module();
    }
    pin
};
