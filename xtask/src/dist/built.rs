//! Building the files for one target, and laying them out as a prefix.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use clmux_pack::{BuiltFiles, Content, Layout, Libraries, Part};

use super::old_glibc;
use crate::shell::{Run, at_low_priority, cargo, root, target_dir};

/// What Cargo has built for one target.
pub(super) struct Built {
    pub(super) triple: String,
    pub(super) is_native: bool,
    /// The place of this build's own prefix.
    pub(super) dist: PathBuf,
    /// The folders in which Cargo has left these.
    loader: PathBuf,
    layers: PathBuf,
    command: PathBuf,
}

/// What is optimised.
#[derive(Clone, Copy)]
pub(super) enum Optimised {
    All,
    /// For this machine only. The command takes as long to optimise as the layers, and gains little.
    Libraries,
    LoaderAlone,
}

impl Built {
    /// With the machine's own toolchain, for `target` or else for the machine itself.
    pub(super) fn new(target: Option<&str>, optimised: Optimised) -> Result<Self> {
        let target_dir = &target_dir();
        let dist = target_dir.join(target.unwrap_or_default()).join("dist");
        Self::with(
            &Libraries { workspace: root(), target_dir, target, linker: None },
            optimised,
            dist,
        )
    }

    pub(super) fn for_old_glibc(target: Option<&str>) -> Result<Self> {
        const TRIPLE: &str = old_glibc::TRIPLE;
        let fits = host()? == TRIPLE && target.is_none_or(|target| target == TRIPLE);
        ensure!(fits, "a build for glibc 2.28 can be made only on and for {TRIPLE}");
        let (target_dir, linker) = (&old_glibc::folder(), old_glibc::linker()?);
        // With a target named, the build scripts are still linked for this machine.
        let (target, linker) = (Some(TRIPLE), Some(&*linker));
        Self::with(
            &Libraries { workspace: root(), target_dir, target, linker },
            Optimised::All,
            target_dir.join("dist"),
        )
    }

    fn with(how: &Libraries, optimised: Optimised, dist: PathBuf) -> Result<Self> {
        let host = host()?;
        let triple = how.target.unwrap_or(&host);
        let loader = how.build_loader()?;
        // With the libraries beside it, the command need not carry them.
        let command = |profile| how.cargo_rustc("clmux", &[profile, "--no-default-features"]);
        let [layers, command] = match optimised {
            Optimised::All => {
                build_layers_beside(how, command("--release"))?;
                ["library", "release"]
            }
            Optimised::Libraries => {
                // With the features of the whole workspace, the tests can reuse the dependencies.
                let mut programs = cargo("build --locked --workspace --bin clmux --bin run-kernel");
                programs.arg("--config=profile.dev.package.clmux.strip='debuginfo'");
                build_layers_beside(how, programs)?;
                ["library", "debug"]
            }
            Optimised::LoaderAlone => {
                // Every test copies the prefix.
                const SMALLER: &str = "-Cstrip=debuginfo";
                how.build_layers("dev", &[SMALLER])?;
                command("--profile=dev").arg(SMALLER).run()?;
                ["debug", "debug"]
            }
        }
        .map(|folder| loader.with_file_name(folder));
        let command =
            command.join(if triple.contains("-windows-") { "clmux.exe" } else { "clmux" });
        Ok(Self { triple: triple.into(), is_native: triple == host, dist, loader, layers, command })
    }

    pub(super) fn lay_out(&self, layout: &Layout, prefix: &Path) -> Result<()> {
        for (name, content) in layout.files(self)? {
            let path = prefix.join(name);
            content.place(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    /// Lays out a prefix as it is shipped, and gives the paths of its binaries.
    pub(super) fn stage(&self, layout: &Layout, prefix: &Path) -> Result<Vec<PathBuf>> {
        self.lay_out(layout, prefix)?;
        let manual = fs::read_dir(root().join("docs"))?
            .map(|page| Ok(Path::new("docs").join(page?.file_name())));
        let others = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"]
            .map(|name| anyhow::Ok(name.into()));
        for name in manual.chain(others) {
            let name = name?;
            Content::read(&root().join(&name))?
                .place(&prefix.join("share/doc/clmux").join(name))?;
        }
        let parts = layout.parts().into_iter();
        let binaries = parts.filter(|(_, part)| matches!(part, Part::Built(_) | Part::Command));
        let binaries: Vec<_> = binaries.map(|(name, _)| prefix.join(name)).collect();
        if self.is_native && cfg!(target_os = "linux") {
            Command::new("strip")
                .args(["--strip-unneeded", "--remove-section=.comment"])
                .args(&binaries)
                .run()?;
        }
        Ok(binaries)
    }
}

/// The link-time optimisation of a layer uses one core, and `other` gets the rest.
fn build_layers_beside(how: &Libraries, other: Command) -> Result<()> {
    let mut other = at_low_priority(other);
    thread::scope(|scope| {
        let other = scope.spawn(move || other.run());
        how.build_layers("library", &[])?;
        other.join().expect("running a program does not panic")
    })
}

impl BuiltFiles for Built {
    fn built(&self, built: &str, _: &Path) -> Result<Cow<'static, [u8]>> {
        let folder = if built.contains("OpenCL") { &self.loader } else { &self.layers };
        Ok(fs::read(folder.join(built))?.into())
    }

    fn command(&self) -> Result<Vec<u8>> {
        Ok(fs::read(&self.command)?)
    }

    fn printed(&self, arguments: &[&str]) -> Result<String> {
        // The target's own command may not run here.
        let words = "run --quiet --locked --bin clmux --";
        let mut command = if self.is_native { Command::new(&self.command) } else { cargo(words) };
        command.args(arguments).read()
    }
}

pub(super) fn host() -> Result<String> {
    let about = cargo("--version --verbose").read()?;
    let host = about.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.context("cargo does not name its host")?.to_owned())
}
