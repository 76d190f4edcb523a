//! Sandboxes and programs that the tests of several controls use.

use std::fs;

use clmux_tests::{Build, Run, Sandbox, library, program};

/// With `pocl` or `rusticl`.
pub(crate) fn with_real(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_real(name);
    sandbox
}

/// The definitions for `spinner.c` that make a driver look like NVIDIA's.
pub(crate) const NVIDIA: [&str; 3] = ["NAME=\"NVIDIA CUDA\"", "TYPE=CL_DEVICE_TYPE_GPU", "SPINS=1"];

/// With that driver behind `spinner.c`, which gets these definitions.
pub(crate) fn with_disguised(name: &str, definitions: [&str; 3]) -> Sandbox {
    let sandbox = with_real(name);
    let real = sandbox.text(&format!("vendors/{name}.icd"));
    let spinner = library(include_str!("spinner.c")).text("REAL", real.trim());
    sandbox.install(name, &definitions.into_iter().fold(spinner, Build::with));
    sandbox
}

/// A program that begins with `scene.h` and these definitions, and has this body of `main`.
pub(crate) fn scene(definitions: &str, body: &str) -> Build {
    let scene = include_str!("../trace/c/scene.h");
    program(&format!("{scene}\n{definitions}\nint main(int argc, char **argv) {{ {body}; }}"))
}

pub(crate) trait Tuning {
    /// A test program, on whichever real driver is installed.
    fn real(&self, program: &Build) -> Run;
    fn clmux(&self, arguments: &[&str]) -> Run;
    /// The names of the files in the folder `saved`, in order.
    fn saved(&self) -> Vec<String>;
    fn text(&self, name: &str) -> String;
}

impl Tuning for Sandbox {
    fn real(&self, program: &Build) -> Run {
        self.run(program).unchecked().env("RUSTICL_ENABLE", "llvmpipe").logging("warn")
    }

    fn clmux(&self, arguments: &[&str]) -> Run {
        self.command(self.path("prefix/bin/clmux")).without("LD_LIBRARY_PATH").args(arguments)
    }

    fn saved(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("saved")).unwrap();
        let mut names: Vec<_> =
            files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}
