//! What is still needed for programs to find an install.

use std::path::Path;
use std::{env, fs};

use clmux_discovery::system::LOADER_NAME;

use super::root::{InstallRoot, SYSTEM_VENDOR_FILE};
use crate::os::{self, as_administrator, quote};
use crate::remedy::Remedy;

pub(super) fn for_loader(root: &InstallRoot, libdir: &Path) -> Vec<Remedy> {
    let folder = root.path(libdir);
    let loader = folder.join(LOADER_NAME);
    let found = os::files_named(Path::new(LOADER_NAME));
    let mut remedies = Vec::new();
    if found.first().is_some_and(|first| is_same(first, &loader)) {
        remedies.push(Remedy::new("Programs started from here get clmux now", None));
    } else if os::ldconfig_would_choose(&loader) {
        remedies.push(Remedy::new("For programs to get it, run", as_administrator("ldconfig")));
    } else {
        let advice = "For your programs to get it, put this in your shell's profile";
        remedies.push(put_first(advice, "LD_LIBRARY_PATH", &folder));
        let (tee, ldconfig) = ("tee /etc/ld.so.conf.d/00-clmux.conf", as_administrator("ldconfig"));
        let line = format!("echo {} | {} && {ldconfig}", quote(folder), as_administrator(tee));
        // A user's own folder has no place on everyone's library path.
        remedies.extend(os::is_root().then(|| Remedy::new("Or, for all users, run", line)));
    }

    let (bin, path) = (root.path("bin"), env::var_os("PATH").unwrap_or_default());
    if !env::split_paths(&path).any(|folder| is_same(&folder, &bin)) {
        remedies.push(put_first("For your shell to find the command", "PATH", &bin));
    }
    if !root.is_the_systems() {
        let folder = root.path(libdir).join("pkgconfig");
        remedies.push(put_first("To build programs against it", "PKG_CONFIG_PATH", &folder));
    }
    remedies
}

pub(super) fn for_driver(root: &InstallRoot, library: &Path, vendor_file: &Path) -> Vec<Remedy> {
    let folder = root.path(library.parent().unwrap_or(library));
    let backing = format!(
        "It offers the platforms of ANGLE's libGLESv2, if that is in {} or on the system path, or \
         is named by CLMUX_BACKEND",
        folder.display()
    );
    let mut remedies = vec![Remedy::new(backing, None)];
    if !root.is_the_systems() {
        let link = format!("ln -s {} {SYSTEM_VENDOR_FILE}", quote(root.path(vendor_file)));
        remedies.push(Remedy::new("For the system's loader to find it", as_administrator(&link)));
    }
    remedies
}

fn put_first(advice: &str, variable: &str, folder: &Path) -> Remedy {
    match os::put_first(variable, folder) {
        Some(line) => Remedy::new(advice, line),
        None => {
            Remedy::new(format!("{variable} cannot name this prefix, whose path has a `:`"), None)
        }
    }
}

fn is_same(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}
