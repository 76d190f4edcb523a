//! `cargo xtask dist`

mod built;
mod package;

use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use clmux_pack::{Layout, Libraries};

use self::built::Built;
use crate::shell::{Run, cargo, root, target_dir};

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// Build for this target, in target/TRIPLE/dist
    #[arg(long, value_name = "TRIPLE")]
    pub(crate) target: Option<String>,
    /// Also make a tarball and, for this machine if it has dpkg, a .deb, in target/packages
    #[arg(long)]
    package: bool,
    /// Also lay the prefix out under this folder, for a package of your own
    #[arg(long, value_name = "DIR", env = "DESTDIR")]
    destdir: Option<PathBuf>,
    /// The prefix under DESTDIR [default: /usr/local]
    #[arg(long, value_name = "DIR", requires = "destdir")]
    prefix: Option<PathBuf>,
    /// The libraries' folder in that prefix: lib, lib32, lib64 or lib/TRIPLET [default: lib]
    #[arg(long, value_name = "DIR", requires = "destdir")]
    libdir: Option<PathBuf>,
}

/// Builds the prefix and returns its path.
pub(crate) fn run(options: &Options) -> Result<PathBuf> {
    let (target, target_dir) = (options.target.as_deref(), &target_dir());
    let (folder, host) = (target_dir.join(target.unwrap_or_default()), host()?);
    let triple = target.unwrap_or(&host);
    let libdir = options.libdir.as_deref().unwrap_or("lib".as_ref());
    let staged_layout = Layout::of(triple).with_libdir(libdir)?;

    let libraries = Libraries { workspace: root(), target_dir, target }.build()?;
    // With the libraries beside it, the command need not carry them.
    let mut command = cargo("build --locked --release --package clmux --no-default-features");
    command.args(target.map(|triple| format!("--target={triple}"))).run()?;
    let name = if triple.contains("-windows-") { "clmux.exe" } else { "clmux" };
    let command = folder.join("release").join(name);
    let built = Built { triple: triple.into(), is_native: triple == host, libraries, command };

    let prefix = folder.join("dist");
    built.lay_out(&Layout::of(triple), &prefix)?;
    if let Some(destdir) = &options.destdir {
        let inner = options.prefix.as_deref().unwrap_or("/usr/local".as_ref());
        let staged = path::absolute(destdir)?.join(inner.strip_prefix("/").unwrap_or(inner));
        built.lay_out(&staged_layout, &staged)?;
        println!("{}", staged.display());
    }
    if options.package {
        package::make_all(&built)?;
    }
    Ok(prefix)
}

fn host() -> Result<String> {
    let about = cargo("--version --verbose").read()?;
    let host = about.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.context("cargo does not name its host")?.to_owned())
}
