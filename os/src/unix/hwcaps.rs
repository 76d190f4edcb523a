//! The sub-folders of `glibc-hwcaps`, whose builds for newer processors the dynamic linker prefers.

use std::path::PathBuf;

const FOLDER: &str = "glibc-hwcaps";

/// The folders that the dynamic linker tries for one on its path, in its order.
pub fn searched_in(folder: PathBuf) -> Vec<PathBuf> {
    let special = folder.join(FOLDER);
    let levels = if special.is_dir() { levels() } else { &[] };
    levels.iter().map(|level| special.join(level)).chain([folder]).collect()
}

/// Where the dynamic linker ranks a file among its namesakes, the best lowest. `None` if it passes
/// the file over.
#[cfg(target_env = "gnu")]
pub(super) fn rank(file: &std::path::Path) -> Option<usize> {
    // By bytes, since most start-ups come here and `Path::parent` is slow.
    let mut upwards = file.as_os_str().as_encoded_bytes().rsplit(|&byte| byte == b'/').skip(1);
    let level = upwards.next();
    if upwards.next() != Some(FOLDER.as_bytes()) {
        return Some(usize::MAX);
    }
    levels().iter().position(|own| Some(own.as_bytes()) == level)
}

/// Those that this processor has, the best first.
#[cfg(all(target_env = "gnu", target_arch = "x86_64"))]
fn levels() -> &'static [&'static str] {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let v2 = is_glibc_at_least(33) && has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2");
    let v3 = v2 && has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe");
    let v4 = v3 && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    let lacking = [v4, v3, v2].into_iter().filter(|has| !has).count();
    &["x86-64-v4", "x86-64-v3", "x86-64-v2"][lacking..]
}

/// glibc has none for Arm or 32-bit x86.
#[cfg(not(all(target_env = "gnu", target_arch = "x86_64")))]
fn levels() -> &'static [&'static str] {
    &[]
}

#[cfg(all(target_env = "gnu", target_arch = "x86_64"))]
fn is_glibc_at_least(minor: u32) -> bool {
    // SAFETY: it gives a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    let own = version.to_str().ok().and_then(|text| text.split('.').nth(1)?.parse().ok());
    own >= Some(minor)
}
