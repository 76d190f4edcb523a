//! What NVIDIA's library needs of the kernel.

use std::path::Path;

use crate::commands::doctor::machine;
use crate::commands::doctor::report::Driver;
use crate::os;
use crate::remedy::Remedy;

/// What keeps every NVIDIA GPU from being offered, though the kernel's module runs.
pub(super) fn obstacle(driver: Option<&Driver>) -> Option<(String, Remedy)> {
    let absent =
        ["/dev/nvidiactl", "/dev/nvidia-uvm"].into_iter().find(|file| !Path::new(file).exists());
    if let Some(file) = absent {
        let advice = "in a container, start it with `--gpus all`; elsewhere, load the module and make the files";
        return Some((
            format!("{file} is missing"),
            Remedy::new(advice, "nvidia-modprobe -u -c=0".to_owned()),
        ));
    }
    let module = machine::nvidia_module_version()?;
    let library =
        os::files_named(driver?.subject.candidate.library.as_ref().ok()?).into_iter().next()?;
    let library = library.canonicalize().ok()?;
    let version = version_of(&library).filter(|version| *version != module)?;
    let cause = format!(
        "the kernel's module has version {module}, and {} has {version}",
        library.display()
    );
    let advice = "restart the machine, so that the module of the upgraded driver is loaded; if they \
                  still differ, remove the driver that does not match";
    Some((cause, Remedy::new(advice, os::as_administrator("reboot"))))
}

/// `550.107.02` for `libnvidia-opencl.so.550.107.02`.
fn version_of(library: &Path) -> Option<&str> {
    let (_, version) = library.file_name()?.to_str()?.split_once(".so.")?;
    version.contains('.').then_some(version)
}
