//! Building the loader and the trace layer.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub struct Libraries<'a> {
    pub workspace: &'a Path,
    pub target_dir: &'a Path,
    /// What to give Cargo as `--target`.
    pub target: Option<&'a str>,
}

impl Libraries<'_> {
    /// Builds both, and gives the folder that has them under Cargo's names.
    pub fn build(&self) -> Result<PathBuf> {
        // Each alone, so that no other package's features reach the loader's dependencies.
        run(&mut self.cargo("build", "clmux-libopencl"))?;
        run(&mut self.cargo("build", "clmux-trace"))?;
        let folder = self.target_dir.join(self.target.unwrap_or_default()).join("library");

        let loader = folder.join("libOpenCL.so");
        let has = |bytes: &[u8], name: &[u8]| memchr::memmem::find(bytes, name).is_some();
        let lacks_versions = fs::read(&loader)
            .is_ok_and(|bytes| has(&bytes, b"\0libOpenCL.so.1\0") && !has(&bytes, b"OPENCL_1.0\0"));
        if lacks_versions {
            run(self.cargo("rustc", "clmux-libopencl").arg("--crate-type=staticlib"))?;
            self.link_with_versions(&folder.join("libOpenCL.a"), &loader)?;
        }
        Ok(folder)
    }

    /// GNU ld takes no named version beside rustc's own script, so rustc is left out of the link.
    fn link_with_versions(&self, archive: &Path, loader: &Path) -> Result<()> {
        let triple = self.target.unwrap_or_default().replace('-', "_").to_uppercase();
        let linker = env::var_os(format!("CARGO_TARGET_{triple}_LINKER")).or(env::var_os("CC"));
        let mut cc = Command::new(linker.unwrap_or("cc".into()));
        cc.current_dir(self.workspace).args(["-shared", "-static-libgcc"]);
        cc.arg("-Wl,--version-script=icd/cdylib/src/generated/exports.map");
        cc.arg("-Wl,-soname,libOpenCL.so.1,-Bsymbolic-functions,-z,nodelete");
        // What rustc would ask for.
        cc.arg("-Wl,--gc-sections,--as-needed,--strip-debug,-O1,-z,relro,-z,now,-z,noexecstack");
        cc.args(env::var("LDFLAGS").unwrap_or_default().split_whitespace());
        // The exports are one object, so naming one of them takes all from the archive.
        cc.arg("-Wl,--undefined=clGetPlatformIDs,--no-undefined,--no-undefined-version");
        // Cargo's file is a hard link, which must not be written through.
        fs::remove_file(loader)?;
        run(cc.arg(archive).args(["-ldl", "-lpthread", "-lm", "-o"]).arg(loader))
    }

    fn cargo(&self, verb: &str, package: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(self.workspace).args([verb, "--locked", "--profile=library"]);
        cargo.args(["--package", package, "--target-dir"]).arg(self.target_dir);
        cargo.args(self.target.map(|triple| format!("--target={triple}")));
        cargo
    }
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
