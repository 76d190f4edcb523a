//! The folders of vendor files.

use std::fs;
use std::path::PathBuf;

use super::location::Location;
use crate::settings::Settings;

const PREFIX_VENDORS: &str =
    if cfg!(windows) { r"etc\OpenCL\vendors" } else { "etc/OpenCL/vendors" };

/// Where NixOS and Flatpak's runtime keep what others keep in `/etc/OpenCL/vendors`.
const OTHER_VENDOR_FOLDERS: &[&str] = cfg_select! {
    not(target_os = "linux") => { &[] }
    target_arch = "x86_64" => {
        &["/run/opengl-driver/etc/OpenCL/vendors", "/usr/lib/x86_64-linux-gnu/GL/OpenCL/vendors"]
    }
    target_arch = "aarch64" => {
        &["/run/opengl-driver/etc/OpenCL/vendors", "/usr/lib/aarch64-linux-gnu/GL/OpenCL/vendors"]
    }
    target_arch = "x86" => {
        &["/run/opengl-driver-32/etc/OpenCL/vendors", "/usr/lib/i386-linux-gnu/GL/OpenCL/vendors"]
    }
    _ => { &["/run/opengl-driver/etc/OpenCL/vendors"] }
};

/// The folders that are searched unless `OCL_ICD_VENDORS` is set.
pub fn vendor_folders(settings: &Settings, location: &Location) -> Vec<PathBuf> {
    let under = |folder: &Option<PathBuf>, name| folder.as_ref().map(|folder| folder.join(name));
    let system = under(&settings.system_folder, "vendors");
    // In the prefix `/` this is the system's folder, which `OPENCL_VENDOR_PATH` must replace.
    let own = under(&location.prefix, PREFIX_VENDORS).filter(|own| Some(own) != system.as_ref());
    let first = [under(&settings.user_folder, "vendors"), own].into_iter().flatten();
    let last = [under(&settings.pyopencl_home, ".libs"), settings.vendor_path.clone().or(system)];
    let elsewhere = OTHER_VENDOR_FOLDERS.iter().map(PathBuf::from);
    let elsewhere = elsewhere.filter(|folder| settings.vendor_path.is_none() && folder.is_dir());
    first
        .chain(kept_folders(settings, location))
        .chain(last.into_iter().flatten())
        .chain(elsewhere)
        .collect()
}

/// The vendor folder of the loader that ours has displaced, as that of a conda environment, and
/// then its sub-folders, which conda's loader searches too. As elsewhere, a name counts once: two
/// builds of PoCL in one process take each other's plug-ins, and crash.
fn kept_folders(settings: &Settings, location: &Location) -> Vec<PathBuf> {
    let prefix =
        settings.displaced_loader.as_deref().and_then(|loader| Location::of(loader).prefix);
    let prefix = prefix
        .filter(|prefix| Some(prefix) != location.prefix.as_ref() && prefix.parent().is_some());
    let Some(folder) = prefix.map(|prefix| prefix.join(PREFIX_VENDORS)) else { return Vec::new() };
    let Ok(entries) = fs::read_dir(&folder) else { return Vec::new() };
    let mut inner: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|it| it.is_dir()).collect();
    inner.sort_unstable();
    // One is usually a link to the system's folder, which is then not searched twice.
    let inner = inner.into_iter().map(|link| clmux_os::real_path(&link).unwrap_or(link));
    [folder].into_iter().chain(inner).collect()
}
