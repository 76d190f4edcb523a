//! Building the loader and the layers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::import_library;
use crate::layout::LAYERS;
use crate::tool::run;

pub struct Libraries<'a> {
    pub workspace: &'a Path,
    pub target_dir: &'a Path,
    /// What to give Cargo as `--target`.
    pub target: Option<&'a str>,
    /// The C compiler that links for that target, if not the one that Cargo would choose.
    pub linker: Option<&'a Path>,
}

impl Libraries<'_> {
    /// Builds them all, and gives the folder that has them under Cargo's names.
    pub fn build(&self) -> Result<PathBuf> {
        let folder = self.build_loader()?;
        self.build_layers("library", &[])?;
        Ok(folder)
    }

    /// Builds the layers in Cargo's `profile`, with these further arguments for rustc.
    pub fn build_layers(&self, profile: &str, for_rustc: &[&str]) -> Result<()> {
        let is_elf =
            self.target.map_or(cfg!(target_os = "linux"), |triple| triple.contains("-linux-"));
        for layer in LAYERS {
            // Distributions refuse a library with no SONAME in a folder that `ldconfig` reads.
            let soname = format!("-Clink-arg=-Wl,-soname,libclmux_{layer}.so");
            let options = ["--profile", profile, "--lib"];
            let mut cargo = self.cargo_rustc(&format!("clmux-{layer}"), &options);
            run(cargo.args(is_elf.then_some(soname)).args(for_rustc))?;
        }
        Ok(())
    }

    /// Builds the loader, and gives the folder that has it under Cargo's name.
    pub fn build_loader(&self) -> Result<PathBuf> {
        run(&mut self.loader(&[]))?;
        let folder = self.target_dir.join(self.target.unwrap_or_default()).join("library");

        let loader = folder.join("libOpenCL.so");
        let has = |bytes: &[u8], name: &[u8]| memchr::memmem::find(bytes, name).is_some();
        let lacks_versions = fs::read(&loader)
            .is_ok_and(|bytes| has(&bytes, b"\0libOpenCL.so.1\0") && !has(&bytes, b"OPENCL_1.0\0"));
        if lacks_versions {
            run(&mut self.loader(&["--crate-type=staticlib"]))?;
            self.link_with_versions(&folder.join("libOpenCL.a"), &loader)?;
        }
        if self
            .target
            .map_or(cfg!(all(windows, target_env = "gnu", target_arch = "x86")), |triple| {
                triple == "i686-pc-windows-gnu"
            })
        {
            import_library::rewrite(&folder)?;
        }
        Ok(folder)
    }

    /// GNU ld takes no named version beside rustc's own script, so rustc is left out of the link.
    fn link_with_versions(&self, archive: &Path, loader: &Path) -> Result<()> {
        let configured = env::var_os(self.linker_variable()).or(env::var_os("CC"));
        let linker = self.linker.map(Into::into).or(configured);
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

    /// It is built alone, so that no other package's features reach its dependencies.
    fn loader(&self, options: &[&str]) -> Command {
        self.cargo_rustc("clmux-libopencl", &[&["--profile=library", "--lib"], options].concat())
    }

    /// A command that builds one package, and links it as all that is shipped is linked. Further
    /// arguments go to rustc.
    pub fn cargo_rustc(&self, package: &str, options: &[&str]) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(self.workspace).args(["rustc", "--locked"]).args(options);
        cargo.args(["--package", package, "--target-dir"]).arg(self.target_dir);
        cargo.args(self.target.map(|triple| format!("--target={triple}")));
        cargo.envs(self.linker.map(|linker| (self.linker_variable(), linker)));
        cargo.arg("--");
        if self.target.map_or(cfg!(target_env = "msvc"), |triple| triple.ends_with("-msvc")) {
            // Windows itself has no vcruntime140.dll. Given here, RUSTFLAGS cannot displace this.
            cargo.arg("-Ctarget-feature=+crt-static");
        }
        cargo
    }

    fn linker_variable(&self) -> String {
        let triple = self.target.unwrap_or_default().replace('-', "_").to_uppercase();
        format!("CARGO_TARGET_{triple}_LINKER")
    }
}
