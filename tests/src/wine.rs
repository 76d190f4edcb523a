//! The tests' own Windows: a Wine prefix in `target/wine`, or `target/wine32`. Its server ends once it is idle.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::library;
use crate::machine::{output_of, packaged_file, target_dir};
use crate::target::spelt;

/// Wine's own OpenCL.dll would win over any other. The rest would ask questions, or write to `~`.
const OVERRIDES: &str = "opencl,cfgmgr32=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d";

const ARCHITECTURE: &str = if cfg!(win32) { "win32" } else { "win64" };

/// Rust's standard library imports this function, which Wine 8 lacks.
const PROCESS_PRNG: &str = "#include <windows.h>\n#include <ntsecapi.h>
    __declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T size) { return RtlGenRandom(bytes, size); }";

/// A file or folder on `C:`.
pub fn on_c(name: &str) -> PathBuf {
    prefix().join("drive_c").join(name)
}

/// Wine's own OpenCL.dll, a plain library that calls the host's loader.
pub fn own_opencl() -> PathBuf {
    packaged_file("libwine", "x86_64-windows/opencl.dll")
}

/// Runs `reg.exe`, which must succeed.
pub fn reg(arguments: &[&str]) -> String {
    output_of(loader(prefix()).arg("reg").args(arguments))
}

/// Removes all that tests put into the registry and on `C:`.
pub fn reset() {
    reset_at(prefix());
}

fn reset_at(prefix: &Path) {
    let changes = r#"REGEDIT4
        [-HKEY_LOCAL_MACHINE\SOFTWARE\Khronos]
        [-HKEY_LOCAL_MACHINE\SOFTWARE\Wow6432Node\Khronos]
        [-HKEY_LOCAL_MACHINE\SOFTWARE\Devices]
        [HKEY_CURRENT_USER\Volatile Environment]
        "LOCALAPPDATA"=-
        [HKEY_CURRENT_USER\Environment]
        "TEMP"=-
        "TMP"=-
        [HKEY_LOCAL_MACHINE\System\CurrentControlSet\Control\Session Manager\Environment]
        "TEMP"=-
        "TMP"=-
    "#;
    // Variables that the registry has would replace those that a test gives.
    fs::write(prefix.join("drive_c/reset.reg"), changes).unwrap();
    run_detached(loader(prefix).args(["reg", "import", r"C:\reset.reg"]));
    _ = fs::remove_dir_all(prefix.join("drive_c/Program Files/OpenCL"));
    // Without Wine's own loader there, a program finds the one on its PATH.
    for name in ["opencl.dll", "libGLESv2.dll", "planted.dll"] {
        _ = fs::remove_file(prefix.join("drive_c/windows/system32").join(name));
    }
}

fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        let prefix = target_dir().join(if cfg!(win32) { "wine32" } else { "wine" });
        // The server puts the system's folders on this drive, but only as it starts.
        fs::create_dir_all(prefix.join("drive_c")).unwrap();
        let server = |option| {
            let mut server = Command::new(packaged_file("wine64", "/wineserver64"));
            server.arg(option).env("WINEPREFIX", &prefix).env("WINEARCH", ARCHITECTURE);
            server
        };
        // It fails if the server is running already.
        _ = server("--persistent=120").stdout(Stdio::null()).stderr(Stdio::null()).status();
        run_detached(loader(&prefix).args(["cmd", "/c", "exit"]));
        let shim = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if !shim.exists() {
            fs::copy(library(PROCESS_PRNG).path(), shim).unwrap();
        }
        reset_at(&prefix);
        prefix
    });
    &PREFIX
}

/// Wine's services inherit the pipes of the program that happens to start them.
fn run_detached(command: &mut Command) {
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert!(status.success(), "{command:?} ended with {status}");
}

/// Where `.ci/wine32` unpacks the 32-bit Wine.
fn wine32_files() -> PathBuf {
    target_dir().join("wine32-files")
}

fn loader(prefix: &Path) -> Command {
    static WINE: LazyLock<PathBuf> = LazyLock::new(|| {
        let unpacked = wine32_files().join("usr/lib/wine/wine");
        if cfg!(win32) { unpacked } else { packaged_file("wine64", "/wine/wine64") }
    });
    // Debian's Wine has no preloader. Once in some thousand starts, a heap at a random address covers
    // the page that Windows needs at 0x7ffe0000, and the process dies.
    let mut command = Command::new("/usr/bin/setarch");
    command.arg("--addr-no-randomize").arg(&*WINE);
    command.env_clear().env("WINEPREFIX", prefix).env("WINEDLLOVERRIDES", OVERRIDES);
    command.env("WINEARCH", ARCHITECTURE);
    if cfg!(win32) {
        let folders = ["lib", "usr/lib"].map(|lib| wine32_files().join(lib).join("i386-linux-gnu"));
        command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap());
    }
    command.env("WINEDEBUG", "-all").env("LANG", "C.UTF-8");
    command
}

/// Paths get their Windows spelling, and variables their Windows names. One that begins with
/// `HOST_` is for the Linux side of Wine, and loses just that.
pub(crate) fn command(words: &[OsString], variables: BTreeMap<OsString, OsString>) -> Command {
    let mut command = loader(prefix());
    command.args(words.iter().map(spelt));
    for (name, value) in &variables {
        match name.to_str().unwrap() {
            "LD_LIBRARY_PATH" => command.env("WINEPATH", spelt(value)),
            "XDG_CONFIG_HOME" => command.env("LOCALAPPDATA", spelt(value)),
            "TMP" => command.env("WINETMP", spelt(value)),
            "PATH" | "HOME" => command.env(name, value),
            name => match name.strip_prefix("HOST_") {
                Some(name) => command.env(OsStr::new(name), value),
                None => command.env(name, spelt(value)),
            },
        };
    }
    command
}
