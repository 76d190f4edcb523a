//! Who may use a GPU's device files.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::gpus::{Gpu, Vendor};
use crate::os::{as_administrator, entries, is_forbidden, output_of, quote};
use crate::remedy::Remedy;

/// The files that this user may not open, and that Mesa needs for the GPU or, `with_makers`, its
/// maker's driver.
pub(crate) fn forbidden_files(gpu: &Gpu, with_makers: bool) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(gpu.render_node.clone());
    match (gpu.vendor, gpu.kernel_driver.as_deref()) {
        (_, Some("nvidia")) => {
            let is_needed =
                |rest: &str| ["ctl", "-uvm"].contains(&rest) || rest.parse::<u8>().is_ok();
            files = entries(Path::new("/dev"), |name| {
                name.strip_prefix("nvidia").is_some_and(is_needed)
            });
        }
        (_, Some("amdgpu")) if with_makers => files.push("/dev/kfd".into()),
        (Vendor::Wsl, _) => files.push("/dev/dxg".into()),
        (Vendor::Board(board), _) => files.extend(board.device_files.iter().map(PathBuf::from)),
        _ => {}
    }
    files.retain(|file| is_forbidden(file));
    files
}

/// The same where `/sys` shows no GPU, so that nothing says whose a file is.
pub(crate) fn forbidden_files_of_unknown_gpus() -> Vec<PathBuf> {
    let mut files = entries(Path::new("/dev/dri"), |name| {
        name.starts_with("renderD") && !Path::new("/sys/class/drm").join(name).exists()
    });
    files.push("/dev/kfd".into());
    files.retain(|file| is_forbidden(file));
    files
}

pub(crate) fn gain_access(file: &Path) -> Remedy {
    const GROUP_MAY_USE: u32 = 0o060;
    let metadata = fs::metadata(file).ok();
    let group = metadata
        .filter(|metadata| metadata.gid() != 0 && metadata.mode() & GROUP_MAY_USE == GROUP_MAY_USE)
        .and_then(|metadata| output_of("getent", ["group", &metadata.gid().to_string()]));
    match group.as_deref().and_then(|entry| entry.split(':').next()) {
        Some(group) => Remedy::new(
            format!("join the group {group}, then log in again"),
            as_administrator(&format!("usermod -aG {} \"$(id -un)\"", quote(group))),
        ),
        None => Remedy::new(
            "give yourself access, until the next boot",
            as_administrator(&format!("setfacl -m \"u:$(id -u):rw\" {}", quote(file))),
        ),
    }
}
