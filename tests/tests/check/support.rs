//! Running programs under `clmux check`.

use std::ffi::OsString;
use std::{env, fs};

use clmux_tests::{Build, Run, Sandbox, library};
use serde_json::Value;

/// All that the command says of a process with no finding.
pub(crate) const CLEAN: &str = "clmux check: 0 errors and 0 warnings in 1 process\n";

/// One of the programs in `c/`.
pub(crate) fn c_program(name: &str) -> Build {
    let path = clmux_tests::machine::root().join("tests/tests/check/c").join(name);
    with_cases(name, &fs::read_to_string(path).unwrap().replace("#include \"cases.h\"", ""))
}

/// A program with the objects of `c/cases.h`. It has `body` from line 1 of `test.c` on.
pub(crate) fn scene(body: &str) -> Build {
    scene_with("", body)
}

/// The same after these definitions. `body` begins on their last line.
pub(crate) fn scene_with(definitions: &str, body: &str) -> Build {
    let cases = format!("{definitions} static void cases(void) {{ make_objects(); {body}; }}");
    with_cases("test.c", &cases)
}

fn with_cases(name: &str, text: &str) -> Build {
    let header = include_str!("c/cases.h").replace("#pragma once", "");
    let source = format!("#line 1 \"cases.h\"\n{header}\n#line 1 \"{name}\"\n{text}");
    Build::new(&source).flag("-Wno-unused").linked()
}

/// `c/driver.c`.
pub(crate) fn fake() -> Build {
    library(&format!("#include \"fake_driver.c\"\n{}", include_str!("c/driver.c"))).flag("-O1")
}

/// A sandbox with one of the machine's drivers.
pub(crate) struct Machine {
    pub(crate) sandbox: Sandbox,
    /// What the driver needs in the environment.
    variable: Option<(&'static str, OsString)>,
}

impl Machine {
    pub(crate) fn with(driver: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.install_real(driver);
        Self {
            sandbox,
            variable: (driver == "rusticl").then(|| ("RUSTICL_ENABLE", "llvmpipe".into())),
        }
    }

    /// With a driver that `cargo xtask test --clients` installs: `pocl` or `intel`.
    pub(crate) fn with_client(name: &str) -> Self {
        let prefix = clmux_tests::machine::target_dir().join("clients").join(name);
        let file = if name == "intel" { "intel-ocl-cpu.icd" } else { "pocl.icd" };
        let sandbox = Sandbox::new();
        sandbox.copy("vendors/client.icd", &prefix.join("etc/OpenCL/vendors").join(file));
        // The driver calls the tools that come with it.
        let path = env::var_os("PATH").unwrap();
        let path = env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&path)));
        Self { sandbox, variable: Some(("PATH", path.unwrap())) }
    }

    /// With `c/driver.c`.
    pub(crate) fn with_fake() -> Self {
        Self::with_built(&fake().with("PLATFORMS=2").text("DEVICES", "cc"))
    }

    /// The same under the name of Intel's CPU runtime, where the program's buffers are sub-buffers.
    pub(crate) fn with_fake_intel() -> Self {
        Self::with_built(&fake().text("NAME", "Intel(R) OpenCL").text("DEVICES", "c"))
    }

    pub(crate) fn with_built(driver: &Build) -> Self {
        let sandbox = Sandbox::new();
        sandbox.install("fake", driver);
        Self { sandbox, variable: None }
    }

    pub(crate) fn plain(&self, program: impl AsRef<std::ffi::OsStr>) -> Run {
        let run = self.sandbox.command(program);
        match &self.variable {
            Some((name, value)) => run.env(name, value),
            None => run,
        }
    }

    /// `clmux check OPTIONS…`, with nothing else that leads to our loader.
    pub(crate) fn check(&self, options: &[&str]) -> Run {
        self.tool("check", options)
    }

    /// The same for `check` or `trace`.
    pub(crate) fn tool(&self, name: &str, options: &[&str]) -> Run {
        self.plain(self.sandbox.path("prefix/bin/clmux"))
            .without("LD_LIBRARY_PATH")
            .arg(name)
            .args(options)
    }

    pub(crate) fn checked(&self, options: &[&str], program: &Build) -> Run {
        self.check(options).arg("--").arg(program.path())
    }

    /// With the layer named in the environment, and no command.
    pub(crate) fn layered(&self, program: &Build) -> Run {
        let layer = self.sandbox.path("prefix/lib/libclmux_check.so");
        self.plain(program.path()).env("OPENCL_LAYERS", layer)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.path(name)).unwrap()
    }

    pub(crate) fn findings(&self, name: &str) -> Vec<Value> {
        let file: Value = serde_json::from_str(&self.text(name)).unwrap();
        assert_eq!((&file["format"], &file["version"]), (&"clmux check".into(), &1.into()));
        file["findings"].as_array().unwrap().clone()
    }
}

/// The option under which no kernel is checked inside, so that guard zones are all there is.
pub(crate) const ZONES_ONLY: &str = "--disable=kernel-out-of-bounds,kernel-misaligned,kernel-race,\
    kernel-barrier,kernel-unset-variable,kernel-unset-sum,kernel-nan-test";
