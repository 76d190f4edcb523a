//! `cargo xtask dist`

mod built;
mod deb;
mod old_glibc;
mod package;

use std::path::{self, PathBuf};

use anyhow::Result;
use clmux_pack::Layout;

use self::built::{Built, Optimised};

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// Build for this target, in target/TRIPLE/dist
    #[arg(long, value_name = "TRIPLE")]
    pub(crate) target: Option<String>,
    /// Optimise the loader alone, which is enough for tests and takes much less time
    #[arg(long, conflicts_with_all = ["package", "glibc", "destdir"])]
    quick: bool,
    /// Also make a tarball and, for this machine if it has dpkg, a .deb, in target/packages
    #[arg(long)]
    package: bool,
    /// The glibc to link against [default: system, but 2.28 for the packages where possible]
    #[arg(long, value_name = "VERSION")]
    glibc: Option<Glibc>,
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

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Glibc {
    /// This machine's
    System,
    /// That of conda-forge's sysroot, in target/glibc-2.28 (700 MB; needs micromamba, mamba or conda)
    #[value(name = "2.28")]
    Old,
}

/// Builds the prefix and returns its path.
pub(crate) fn run(options: &Options) -> Result<PathBuf> {
    let target = options.target.as_deref();
    let triple = target.map_or_else(built::host, |triple| Ok(triple.into()))?;
    let libdir = options.libdir.as_deref().unwrap_or("lib".as_ref());
    let staged_layout = Layout::of(&triple).with_libdir(libdir)?;

    let built = match options.glibc {
        Some(Glibc::Old) => Built::for_old_glibc(target)?,
        None if options.quick => Built::new(target, Optimised::LoaderAlone)?,
        Some(Glibc::System) | None => Built::new(target, Optimised::All)?,
    };
    built.lay_out(&Layout::of(&triple), &built.dist)?;
    if let Some(destdir) = &options.destdir {
        let inner = options.prefix.as_deref().unwrap_or("/usr/local".as_ref());
        let staged = path::absolute(destdir)?.join(inner.strip_prefix("/").unwrap_or(inner));
        built.lay_out(&staged_layout, &staged)?;
        println!("{}", staged.display());
    }
    if options.package {
        let portable = if options.glibc.is_none() { for_other_machines(&built)? } else { None };
        package::make_all(portable.as_ref().unwrap_or(&built))?;
    }
    Ok(built.dist)
}

/// As `run`, but soon: the command is not optimised. It also builds `run-kernel`.
pub(crate) fn with_quick_command() -> Result<PathBuf> {
    let built = Built::new(None, Optimised::Libraries)?;
    built.lay_out(&Layout::of(&built.triple), &built.dist)?;
    Ok(built.dist)
}

/// A second build that also runs on older distributions, where one can be made.
fn for_other_machines(built: &Built) -> Result<Option<Built>> {
    if !built.is_native || built.triple != old_glibc::TRIPLE {
        return Ok(None);
    }
    if !old_glibc::can_be_had() {
        eprintln!(
            "warning: these packages may need a glibc as new as this machine's; with micromamba, \
             mamba or conda on the PATH they are built for glibc 2.28"
        );
        return Ok(None);
    }
    Built::for_old_glibc(None).map(Some)
}
