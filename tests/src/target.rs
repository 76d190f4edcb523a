//! The system that the files under test are built for: the host, or `CLMUX_TEST_TARGET`.
//!
//! Tests name files and variables as Linux does, and this module translates. A test that cannot
//! apply says why with `#[cfg_attr(wine, ignore = "…")]`, or with `qemu` or `cross` for `wine`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// `None` for the host.
pub fn triple() -> Option<&'static str> {
    option_env!("CLMUX_TEST_TARGET").filter(|triple| !triple.is_empty())
}

/// The target's `gcc`, `objdump` or the like.
pub fn tool(name: &str) -> Command {
    if cfg!(old_glibc) {
        return Command::new(old_toolchain().join(format!("bin/x86_64-conda-linux-gnu-{name}")));
    }
    Command::new(match triple() {
        Some(triple) if cfg!(wine) => {
            format!("{}-{name}", triple.replace("pc-windows-gnu", "w64-mingw32"))
        }
        Some(triple) => format!("{}-{name}", triple.replace("-unknown", "")),
        None => name.replace("gcc", "cc"),
    })
}

/// Where `cargo xtask dist --glibc 2.28` puts its compiler and C library.
pub(crate) fn old_toolchain() -> PathBuf {
    let dist = std::env::var_os("CLMUX_TEST_DIST").expect("`.ci/packages` sets CLMUX_TEST_DIST");
    Path::new(&dist).with_file_name("toolchain")
}

/// The folder of that C library.
pub(crate) fn old_libraries() -> PathBuf {
    old_toolchain().join("x86_64-conda-linux-gnu/sysroot/lib64")
}

/// The target's name for a file that has a name of its own on each system.
pub fn file(path: impl AsRef<Path>) -> PathBuf {
    const ON_WINDOWS: [(&str, &str); 6] = [
        ("prefix/lib", "prefix/bin"),
        ("libOpenCL.so.1", "OpenCL.dll"),
        ("libGLESv2.so", "libGLESv2.dll"),
        ("libclmux_trace.so", "clmux_trace.dll"),
        ("bin/clmux", "bin/clmux.exe"),
        ("cache/clmux", "config/clmux"),
    ];
    let Some(text) = path.as_ref().to_str().filter(|_| cfg!(wine)) else {
        return path.as_ref().into();
    };
    // Framed in slashes, so that only whole components match.
    let framed = ON_WINDOWS.iter().fold(format!("/{text}/"), |framed, (from, to)| {
        framed.replace(&format!("/{from}/"), &format!("/{to}/"))
    });
    framed[1..framed.len() - 1].into()
}

/// `text` as the target's programs need it, if it is a path of the host's.
pub fn spelt(text: impl AsRef<OsStr>) -> OsString {
    match text.as_ref().to_str() {
        Some(path) if cfg!(wine) && path.starts_with('/') => {
            format!("Z:{}", path.replace('/', r"\")).into()
        }
        _ => text.as_ref().into(),
    }
}

/// What stands between the paths of a list.
pub(crate) const SEPARATOR: &str = if cfg!(wine) { ";" } else { ":" };

/// The words that start an Arm program.
pub(crate) const QEMU: [&str; 3] = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"];
