//! The kernel's side of a GPU.

use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::files::entries;
use super::{as_administrator, output_of, quote};
use crate::os::Remedy;

/// The device files that drivers need and this user may not open, each with what to do.
pub(crate) fn forbidden_devices() -> Vec<(PathBuf, Remedy)> {
    let mut files = entries(Path::new("/dev/dri"), |name| name.starts_with("renderD"));
    files.extend(["/dev/kfd", "/dev/nvidiactl"].map(PathBuf::from));
    let forbidden = files.into_iter().filter(|file| is_forbidden(file));
    forbidden.map(|file| (file.clone(), gain_access(&file))).collect()
}

/// The value of `RUSTICL_ENABLE` that suits this machine.
pub(crate) fn rusticl_drivers() -> String {
    let in_mesa = |kernel: &String| match kernel.as_str() {
        "i915" | "xe" => Some("iris"),
        "amdgpu" => Some("radeonsi"),
        "nouveau" => Some("nouveau"),
        "panfrost" | "panthor" => Some("panfrost"),
        "msm" => Some("freedreno"),
        _ => None,
    };
    let mut names: Vec<_> = kernel_drivers().iter().filter_map(in_mesa).collect();
    names.dedup();
    if names.is_empty() { "llvmpipe".into() } else { names.join(",") }
}

/// The names of the kernel's drivers that run a GPU here.
pub(super) fn kernel_drivers() -> Vec<String> {
    let nodes = entries(Path::new("/sys/class/drm"), |name| name.starts_with("renderD"));
    let links = nodes.iter().filter_map(|node| fs::read_link(node.join("device/driver")).ok());
    links.filter_map(|link| Some(link.file_name()?.to_string_lossy().into_owned())).collect()
}

/// Asks without opening, which would wake the GPU.
fn is_forbidden(file: &Path) -> bool {
    CString::new(file.as_os_str().as_encoded_bytes()).is_ok_and(|path| {
        // SAFETY: the path ends with a NUL.
        let refused = unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) } != 0;
        refused && io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied
    })
}

fn gain_access(file: &Path) -> Remedy {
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
