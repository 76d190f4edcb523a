//! A temporary folder with a copy of the prefix, and the drivers and files of one test.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::machine::{dist, output_of, packaged_file};
use crate::{Build, Run, program, target};

/// Inside it, `prefix/` is the copy; `vendors/` and `layers/` stand for those in `/etc/OpenCL`;
/// and `config/` and `cache/` are the user's.
pub struct Sandbox(TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(TempDir::with_prefix("clmux-").unwrap());
        // By another process: a file that this one has open for writing could not be run.
        output_of(Command::new("cp").arg("-a").arg(dist()).arg(sandbox.path("prefix")));
        if cfg!(qemu) {
            sandbox.emulate_the_command();
        }
        sandbox
    }

    /// The kernel cannot start an Arm program, so a script stands in the command's place.
    fn emulate_the_command(&self) {
        let script = format!("#!/bin/sh\nexec {} \"$0.arm\" \"$@\"", target::QEMU.join(" "));
        let install = r#"mv "$0" "$0.arm" && echo "$1" > "$0" && chmod +x "$0""#;
        output_of(
            Command::new("sh").args(["-c", install]).arg(self.path("prefix/bin/clmux")).arg(script),
        );
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(target::file(name))
    }

    /// The loader that programs in the sandbox get.
    pub fn loader(&self) -> PathBuf {
        self.path("prefix/lib/libOpenCL.so.1")
    }

    /// The path of `name`, with the folders that lead to it made.
    pub fn room_for(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.room_for(name);
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes a vendor file or a layer file.
    pub fn point(&self, name: impl AsRef<Path>, library: impl AsRef<OsStr>) -> PathBuf {
        self.write(name, [target::spelt(library).as_encoded_bytes(), b"\n"].concat())
    }

    pub fn copy(&self, name: impl AsRef<Path>, file: &Path) -> PathBuf {
        let path = self.room_for(name);
        output_of(Command::new("cp").arg(file).arg(&path));
        path
    }

    pub fn link(&self, name: impl AsRef<Path>, target: impl AsRef<Path>) -> PathBuf {
        let path = self.room_for(name);
        std::os::unix::fs::symlink(target, &path).unwrap();
        path
    }

    /// Compiles `build`, and puts the result at `name`.
    pub fn put(&self, name: impl AsRef<Path>, build: &Build) -> PathBuf {
        self.copy(name, &build.path())
    }

    /// Makes `program` run as another user, and lets that user into the sandbox. Such a program
    /// gets no library path, so it needs `prefix/lib` as its run path to find our loader.
    pub fn make_set_uid(&self, program: &Path) {
        if cfg!(old_glibc) {
            // That C library lies in the work tree, which may be closed to the other user.
            for name in ["libc.so.6", "libdl.so.2", "libpthread.so.0"] {
                self.copy(format!("prefix/lib/{name}"), &target::old_libraries().join(name));
            }
        }
        fs::set_permissions(self.path(""), Permissions::from_mode(0o755)).unwrap();
        let elevate =
            r#"[ "$(id -u)" = 0 ] || sudo=sudo; $sudo chown 65534 "$0" && $sudo chmod u+s "$0""#;
        output_of(Command::new("sh").args(["-c", elevate]).arg(program));
    }

    /// Installs a driver with the vendor file `NAME.icd`, and returns the library's path.
    pub fn install(&self, name: &str, driver: &Build) -> PathBuf {
        let library = self.put(format!("drivers/lib{name}.so"), driver);
        self.point(format!("vendors/{name}.icd"), &library);
        library
    }

    /// Installs one of the machine's drivers: `pocl`, `rusticl`, `mesa`, `intel` or `oclgrind`.
    pub fn install_real(&self, name: &str) {
        let file = format!("vendors/{name}.icd");
        let packaged = |package| self.copy(&file, &packaged_file(package, &format!("/{name}.icd")));
        match name {
            "pocl" => packaged("pocl-opencl-icd"),
            "rusticl" | "mesa" => packaged("mesa-opencl-icd"),
            "intel" => packaged("intel-opencl-icd"),
            "oclgrind" => self.point(&file, packaged_file("oclgrind", "/liboclgrind-rt-icd.so")),
            _ => panic!("no such driver: {name}"),
        };
    }

    /// Any program, in the sandbox's environment and with our loader on its library path.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Run {
        Run::new(program, &self.path(""))
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.path("home"))
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env("OPENCL_VENDOR_PATH", self.path("vendors"))
            .env("OPENCL_LAYER_PATH", self.path("layers"))
            .on_loader(&self.loader())
    }

    /// A test program. It fails unless it gets the loader that it was meant to.
    pub fn run(&self, program: &Build) -> Run {
        self.command(program.path()).checked()
    }

    /// A test program with this body of `main`.
    pub fn main(&self, body: &str) -> Run {
        self.run(&program(&format!("int main(int argc, char **argv) {{ {body}; }}")))
    }

    /// A program that uses each platform and prints its name.
    pub fn list(&self) -> Run {
        self.main("print_platforms()")
    }
}
