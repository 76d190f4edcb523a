//! Where drivers' libraries are usually put, registered or not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clmux_discovery::library::check;

use super::boards::BOARDS;
use crate::commands::doctor::machine::KnownDriver;
use crate::os::files_named;

/// Each driver's usual name, and the places of its library: on the library path, or elsewhere.
const DRIVERS: [(&str, &[&str]); 8] = [
    ("nvidia", &["libnvidia-opencl.so.1", "/usr/local/nvidia/lib64/libnvidia-opencl.so.1"]),
    (
        "amdocl64",
        &[
            "libamdocl64.so",
            "/opt/rocm/lib/libamdocl64.so",
            "/opt/rocm*/lib/libamdocl64.so",
            "/opt/rocm*/opencl/lib/**/libamdocl64.so",
            "/opt/amdgpu-pro/lib*/**/libamdocl64.so",
        ],
    ),
    ("intel", &["intel-opencl/libigdrcl.so"]),
    (
        "intel64",
        &[
            "libintelocl.so",
            "/opt/intel/oneapi/compiler/latest/lib/libintelocl.so",
            "/opt/intel/oneapi/compiler/*/lib/libintelocl.so",
            "/opt/intel/oneapi/compiler/*/linux/lib/x64/libintelocl.so",
        ],
    ),
    ("intel_legacy1", &["intel-opencl/libigdrcl_legacy1.so"]),
    ("rusticl", &["libRusticlOpenCL.so.1"]),
    ("mesa", &["libMesaOpenCL.so.1"]),
    ("pocl", &["libpocl.so.2"]),
];

/// Where oneAPI and ROCm keep what their drivers need.
const SUPPORT_FOLDERS: [&str; 4] = [
    "/opt/rocm*/lib",
    "/opt/intel/oneapi/*/latest/lib",
    "/opt/intel/oneapi/tbb/*/lib/intel64/gcc4.8",
    "/opt/intel/oneapi/compiler/*/linux/compiler/lib/intel64_lin",
];

pub(crate) fn known_drivers() -> Vec<KnownDriver> {
    let usual = DRIVERS.into_iter().map(|(name, places)| {
        let newest = places.iter().flat_map(|place| files_at(place)).next();
        KnownDriver { name, libraries: Vec::from_iter(newest) }
    });
    let of_boards = BOARDS.iter().map(|board| {
        let mut met = BTreeSet::new();
        let files = board.places.iter().flat_map(|place| files_at(place));
        let libraries = files.filter(|file| met.insert(file.canonicalize().ok())).collect();
        KnownDriver { name: board.driver, libraries }
    });
    usual.chain(of_boards).filter(|known| !known.libraries.is_empty()).collect()
}

/// Whether a driver that opens a library of this name cannot do without it. Drivers also try for
/// many that they do not need, such as profilers'.
pub(crate) fn is_essential(library: &Path) -> bool {
    const STEMS: [&str; 9] = [
        "libamd_comgr",
        "libhsa-runtime64",
        "libigc",
        "libigdfcl",
        "libigdgmm",
        "libcuda",
        "libnvidia-compiler",
        "libnvidia-nvvm",
        "libnvidia-ptxjitcompiler",
    ];
    library.file_prefix().is_some_and(|stem| STEMS.iter().any(|it| stem == *it))
}

/// Where a library that is gone may be now, the likeliest first: in another version of the folder
/// that held it, or in a usual place for a library of its name.
pub(crate) fn successors_of(gone: &Path) -> Vec<PathBuf> {
    let Some(name) = gone.file_name().and_then(|name| name.to_str()) else { return Vec::new() };
    let first_missing =
        gone.ancestors().skip(1).take_while(|it| it.is_absolute() && !it.exists()).last();
    let other_versions =
        first_missing.and_then(|folder| {
            let (parent, own) = (folder.parent()?.to_str()?, folder.file_name()?.to_str()?);
            let (stem, _) = own.split_once(|c: char| c.is_ascii_digit())?;
            let (parent, stem) = (glob::Pattern::escape(parent), glob::Pattern::escape(stem));
            // A folder's own layout may change too, but not without limit.
            let depths = ["", "*/", "*/*/", "*/*/*/"];
            Some(depths.map(|inside| {
                format!("{parent}/{stem}[0-9]*/{inside}{}", glob::Pattern::escape(name))
            }))
        });
    let usual =
        DRIVERS.iter().flat_map(|(_, places)| *places).filter(|place| place.ends_with(name));
    let mut found: Vec<_> =
        other_versions.iter().flatten().flat_map(|place| files_at(place)).collect();
    found.sort_by_cached_key(|file| newest_first(file));
    found.extend(usual.flat_map(|place| files_at(place)));
    found
}

/// The file for a library `name` that `driver` needs, where the dynamic linker does not look.
pub(crate) fn beside_driver(driver: &Path, name: &Path) -> Option<PathBuf> {
    let real = driver.canonicalize().ok();
    let above = [Some(driver), real.as_deref()]
        .into_iter()
        .flatten()
        .flat_map(|it| it.ancestors().skip(1).take(3));
    let near =
        above.flat_map(|folder| ["", "lib", "lib64"].map(|inner| folder.join(inner).join(name)));
    let usual = SUPPORT_FOLDERS.iter().flat_map(|folder| {
        files_at(&format!("{folder}/{}", glob::Pattern::escape(&name.to_string_lossy())))
    });
    near.chain(usual).find(|file| is_library(file))
}

fn files_at(place: &str) -> Vec<PathBuf> {
    if !place.starts_with('/') {
        return files_named(Path::new(place));
    }
    let matches = glob::glob(place).into_iter().flatten().flatten();
    let mut files: Vec<_> = matches.filter(|file| is_library(file)).collect();
    files.sort_by_cached_key(|file| newest_first(file));
    files
}

fn is_library(file: &Path) -> bool {
    file.is_file() && check(file).is_ok()
}

/// By the numbers in the path, so that 3.10 is newer than 3.9.
fn newest_first(file: &Path) -> std::cmp::Reverse<Vec<u64>> {
    let text = file.to_string_lossy();
    std::cmp::Reverse(
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect(),
    )
}
