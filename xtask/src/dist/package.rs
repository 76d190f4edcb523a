//! The tarball, and the Debian package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use clmux_pack::{Content, Layout, Part};
use tempfile::TempDir;

use super::built::Built;
use crate::packages::{self, DPKG_DEV};
use crate::shell::{Run, root, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each has a virtual package in Debian.
const OPENCL_VERSIONS: [&str; 7] = ["1.1", "1.2", "2.0", "2.1", "2.2", "3.0", "3.1"];

/// `opencl-dev` has the files `libOpenCL.so` and `OpenCL.pc`. Unlike APT, `dpkg --install` removes
/// a package only if it is named outright, and goes in this order, which must come before `Provides`.
const DISPLACED: &str = "ocl-icd-opencl-dev, opencl-dev, ocl-icd-libopencl1, libopencl1";

/// Some packages, Intel's driver among them, ask for it by name, and would be removed with it.
const OCL_ICD: &str = "ocl-icd-libopencl1 (= 2.3.4)";

/// Prints the path of each file that it makes.
pub(super) fn make_all(built: &Built) -> Result<()> {
    let mut makers: Vec<fn(&Built, &Path) -> Result<PathBuf>> = vec![tarball];
    if built.is_native && packages::succeeds("command -v dpkg") {
        packages::ensure(&[DPKG_DEV])?;
        makers.push(deb);
    }
    let folder = target_dir().join("packages");
    fs::create_dir_all(&folder)?;
    for make in makers {
        let scratch = TempDir::new_in(&folder)?;
        let made = make(built, scratch.path())?;
        let package = folder.join(made.file_name().unwrap_or_default());
        fs::rename(made, &package)?;
        println!("{}", package.display());
    }
    Ok(())
}

fn tarball(built: &Built, scratch: &Path) -> Result<PathBuf> {
    let name = format!("clmux-{VERSION}-{}", built.triple);
    stage(built, &Layout::of(&built.triple), &scratch.join(&name))?;
    let tarball = scratch.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.current_dir(scratch).args(["--owner=0", "--group=0", "--numeric-owner", "--mode=go=u-w"]);
    tar.arg("-czf").arg(&tarball).arg(name).run()?;
    Ok(tarball)
}

fn deb(built: &Built, scratch: &Path) -> Result<PathBuf> {
    let ask = |name: &str| {
        let answer = Command::new("dpkg-architecture").args(["--query", name]).read()?;
        anyhow::Ok(answer.trim().to_owned())
    };
    let (architecture, triplet) = (ask("DEB_HOST_ARCH")?, ask("DEB_HOST_MULTIARCH")?);
    let layout = Layout::of(&built.triple).with_libdir(&Path::new("lib").join(triplet))?;
    // The folder in which Debian's tools expect a package.
    let tree = scratch.join("debian/clmux");
    let usr = tree.join("usr");
    let binaries = stage(built, &layout, &usr)?;
    Command::new("gzip")
        .args(["--best", "--no-name"])
        .arg(usr.join("share/man/man1/clmux.1"))
        .run()?;
    fs::rename(usr.join("share/zsh/site-functions"), usr.join("share/zsh/vendor-completions"))?;

    let write = |path: PathBuf, text: String| Content::data(text.into_bytes()).place(&path);
    write(scratch.join("debian/control"), String::new())?;
    write(tree.join("DEBIAN/triggers"), "activate-noawait ldconfig\n".into())?;
    write(tree.join("DEBIAN/shlibs"), "libOpenCL 1 clmux | libopencl1\n".into())?;
    let needs =
        Command::new("dpkg-shlibdeps").current_dir(scratch).arg("-O").args(binaries).read()?;
    let needs = needs.trim().strip_prefix("shlibs:Depends=").context("no dependency was found")?;
    write(tree.join("DEBIAN/control"), control(&architecture, needs))?;

    let deb = scratch.join(format!("clmux_{VERSION}_{architecture}.deb"));
    Command::new("chmod").args(["--recursive", "go=u-w"]).arg(&tree).run()?;
    Command::new("dpkg-deb").args(["--root-owner-group", "--build"]).args([&tree, &deb]).read()?;
    Ok(deb)
}

fn control(architecture: &str, needs: &str) -> String {
    let provided = OPENCL_VERSIONS.iter().map(|version| format!(", libopencl-{version}-1"));
    let name = env::var("DEBFULLNAME").unwrap_or("The clmux authors".into());
    let address = env::var("DEBEMAIL").unwrap_or("clmux@localhost".into());
    format!(
        "Package: clmux\n\
         Version: {VERSION}\n\
         Architecture: {architecture}\n\
         Maintainer: {name} <{address}>\n\
         Section: libs\n\
         Priority: optional\n\
         Depends: {needs}\n\
         Suggests: opencl-icd, opencl-c-headers\n\
         Conflicts: {DISPLACED}\n\
         Replaces: {DISPLACED}\n\
         Provides: {OCL_ICD}, libopencl1{}\n\
         Description: OpenCL loader that survives bad drivers and says why\n \
         The library libOpenCL.so.1, which finds the OpenCL drivers and forwards each\n \
         call to the right one, and a command to diagnose, choose and trace them.\n",
        provided.collect::<String>()
    )
}

/// Lays out a prefix as it is shipped, and gives the paths of its binaries.
fn stage(built: &Built, layout: &Layout, prefix: &Path) -> Result<Vec<PathBuf>> {
    built.lay_out(layout, prefix)?;
    let manual = fs::read_dir(root().join("docs"))?
        .map(|page| Ok(Path::new("docs").join(page?.file_name())));
    let others = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"].map(|name| anyhow::Ok(name.into()));
    for name in manual.chain(others) {
        let name = name?;
        Content::read(&root().join(&name))?.place(&prefix.join("share/doc/clmux").join(name))?;
    }
    let parts = layout.parts().into_iter();
    let binaries = parts.filter(|(_, part)| matches!(part, Part::Built(_) | Part::Command));
    let binaries: Vec<_> = binaries.map(|(name, _)| prefix.join(name)).collect();
    if built.is_native && cfg!(target_os = "linux") {
        Command::new("strip").arg("--strip-unneeded").args(&binaries).run()?;
    }
    Ok(binaries)
}
