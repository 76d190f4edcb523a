//! `clmux install`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clmux_discovery::search::AS_DRIVER_FOLDER;
use clmux_discovery::system::LOADER_NAME;
use clmux_os::escaped;
use clmux_pack::{Content, Layout};

use super::advice;
use super::lock::PrefixLock;
use super::plan::{Plan, WantedFiles, at};
use super::root::{InstallRoot, RootArgs, SYSTEM_VENDOR_FILE};
use crate::drivers::registration;
use crate::os;
use crate::prefix::{self, Prefix};
use crate::remedy::Remedy;
use crate::text;

/// Install the library, the command and their files into a prefix
///
/// Says what is still needed for programs to find the library. No file that clmux did not install
/// is replaced without --force. With DESTDIR set, all files are put under that folder.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    root: RootArgs,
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
    let (root, layout) = (args.root.root()?, prefix::layout().with_libdir(&args.libdir)?);
    let lock = at(&root.folder(), PrefixLock::making(&root.folder()))?;
    let remedies = if args.as_driver {
        let library = layout.libdir().join(AS_DRIVER_FOLDER).join(LOADER_NAME);
        let in_prefix = SYSTEM_VENDOR_FILE.trim_start_matches('/');
        let vendor_file =
            Path::new(if root.is_the_systems() { SYSTEM_VENDOR_FILE } else { in_prefix });
        install(&root, &lock, as_driver(&root, &layout, &library, vendor_file)?, args.force)?;
        advice::for_driver(&root, &library, vendor_file)
    } else {
        install(&root, &lock, as_loader(&root, &layout)?, args.force)?;
        advice::for_loader(&root, layout.libdir())
    };

    text::print_line(format_args!("Installed clmux in {}.", root.folder().display()))?;
    for Remedy { advice, command } in remedies.iter().filter(|_| root.staging.is_none()) {
        match command {
            Some(command) => text::print(&format!("{}:\n  {command}\n", escaped(advice)))?,
            None => text::print_line(format_args!("{advice}."))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn as_loader(root: &InstallRoot, layout: &Layout) -> Result<WantedFiles> {
    // `ldconfig` would point the loader's name back at a file such as `libOpenCL.so.1.0.0`.
    let is_rival = |name: &str| name.strip_prefix(LOADER_NAME).is_some_and(|s| s.starts_with('.'));
    let rivals = os::entries(&root.path(layout.libdir()), is_rival);
    let cleared = rivals.iter().filter_map(|file| Some(layout.libdir().join(file.file_name()?)));
    let ours =
        layout.files(&Prefix::payload()?)?.into_iter().map(|(name, content)| (name, Some(content)));
    Ok(ours.chain(cleared.map(|name| (name, None))).collect())
}

fn as_driver(
    root: &InstallRoot,
    layout: &Layout,
    library: &Path,
    vendor_file: &Path,
) -> Result<WantedFiles> {
    let mut files = layout.files(&Prefix::payload()?)?.into_iter();
    let loader = files.find_map(|(name, content)| name.ends_with(LOADER_NAME).then_some(content));
    let line = registration::vendor_line(&root.prefix.join(library))?;
    Ok([(library.into(), loader), (vendor_file.into(), Some(Content::data(line)))].into())
}

fn install(root: &InstallRoot, lock: &PrefixLock, wanted: WantedFiles, force: bool) -> Result<()> {
    let plan = Plan::new(root, lock, wanted)?;
    let obstacles = plan.obstacles();
    let describe = |file: &PathBuf| match os::package_of(file) {
        Some(package) => format!("{} (of the package {package})", file.display()),
        None => file.display().to_string(),
    };
    let list = escaped(obstacles.iter().map(describe).collect::<Vec<_>>().join(", "));
    if !obstacles.is_empty() && !force {
        bail!(
            "nothing is installed, since clmux would replace {list}; --force does so until `clmux uninstall`"
        );
    }
    plan.apply()?;
    if !obstacles.is_empty() {
        text::print_line(format_args!("Set aside until `clmux uninstall`: {list}."))?;
    }
    Ok(())
}
