//! `clmux install`

#![forbid(unsafe_code)]

mod advice;
mod plan;
pub(crate) mod record;
pub(crate) mod site;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clmux_icd::os::LOADER_NAME;
use clmux_icd::search::AS_DRIVER_FOLDER;
use clmux_pack::{Content, Layout};
pub(crate) use plan::at;
use plan::{Plan, Wishes};
use site::{Site, SiteArgs};

use crate::os::{self, Remedy};
use crate::supply::{self, Supply};
use crate::text;

const SYSTEM_VENDOR_FILE: &str = "/etc/OpenCL/vendors/clmux.icd";

/// Install the library, the command and their files into a prefix
///
/// Says what is still needed for programs to find the library. No file that clmux did not install
/// is replaced without --force. With DESTDIR set, all files are put under that folder.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    site: SiteArgs,
    /// The libraries' folder within the prefix: lib, lib32, lib64 or lib/TRIPLET
    #[arg(long, value_name = "DIR", default_value = "lib")]
    libdir: PathBuf,
    /// Replace another loader, which `clmux uninstall` then puts back
    #[arg(long)]
    force: bool,
    /// Keep the present loader, and have it reach ANGLE's libGLESv2 through a vendor file for clmux
    #[arg(long)]
    as_driver: bool,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (site, layout) = (args.site.site()?, supply::layout().with_libdir(&args.libdir)?);
    let _turn = site.take_turn();
    let remedies = if args.as_driver {
        let library = layout.libdir().join(AS_DRIVER_FOLDER).join(LOADER_NAME);
        let in_prefix = SYSTEM_VENDOR_FILE.trim_start_matches('/');
        let vendor_file =
            Path::new(if site.is_the_systems() { SYSTEM_VENDOR_FILE } else { in_prefix });
        install(&site, as_driver(&site, &layout, &library, vendor_file)?, args.force)?;
        advice::for_driver(&site, &library, vendor_file)
    } else {
        install(&site, as_loader(&site, &layout)?, args.force)?;
        advice::for_loader(&site, layout.libdir())
    };

    text::print_line(format_args!("Installed clmux in {}.", site.root().display()))?;
    for Remedy { advice, command } in remedies.iter().filter(|_| site.staging.is_none()) {
        match command {
            Some(command) => text::print(&format!("{}:\n  {command}\n", text::plain(advice)))?,
            None => text::print_line(format_args!("{advice}."))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn as_loader(site: &Site, layout: &Layout) -> Result<Wishes> {
    // `ldconfig` would point the loader's name back at a file such as `libOpenCL.so.1.0.0`.
    let is_rival = |name: &str| name.strip_prefix(LOADER_NAME).is_some_and(|s| s.starts_with('.'));
    let rivals = os::entries(&site.path(layout.libdir()), is_rival);
    let cleared = rivals.iter().filter_map(|file| Some(layout.libdir().join(file.file_name()?)));
    let ours = layout.files(&Supply)?.into_iter().map(|(name, content)| (name, Some(content)));
    Ok(ours.chain(cleared.map(|name| (name, None))).collect())
}

fn as_driver(site: &Site, layout: &Layout, library: &Path, vendor_file: &Path) -> Result<Wishes> {
    let mut files = layout.files(&Supply)?.into_iter();
    let loader = files.find_map(|(name, content)| name.ends_with(LOADER_NAME).then_some(content));
    let line = os::vendor_line(&site.prefix.join(library))?;
    Ok([(library.into(), loader), (vendor_file.into(), Some(Content::data(line)))].into())
}

fn install(site: &Site, wishes: Wishes, force: bool) -> Result<()> {
    let plan = Plan::new(site, wishes)?;
    let obstacles = plan.obstacles();
    let describe = |file: &PathBuf| match os::package_of(file) {
        Some(package) => format!("{} (of the package {package})", file.display()),
        None => file.display().to_string(),
    };
    let list = text::plain(obstacles.iter().map(describe).collect::<Vec<_>>().join(", "));
    if !obstacles.is_empty() && !force {
        bail!(
            "nothing is installed, since clmux would replace {list}; --force does so until `clmux uninstall`"
        );
    }
    plan.carry_out()?;
    if !obstacles.is_empty() {
        text::print_line(format_args!("Set aside until `clmux uninstall`: {list}."))?;
    }
    Ok(())
}
