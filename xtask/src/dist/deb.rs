//! The Debian package. It diverts the names that other loaders' packages have too, so that it
//! conflicts with none. Its control files are filled in from `pack/debian`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use clmux_pack::{Content, Layout};

use super::built::Built;
use crate::shell::{Run, root};

/// The revision makes it an upgrade from the package 0.1.0, which had none.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-1");

/// `ldconfig` points `libOpenCL.so.1` at the file with the highest number, diverted or not.
const LOADER_FILE: &str = "libOpenCL.so.1.999.0";

/// The folder of links to the loader that the package puts first in the dynamic linker's cache. It is
/// not the loader's own, since that would put all of the system's libraries first.
const FIRST_FOLDER: &str = "clmux-first";

/// It sorts before the CUDA toolkit's `000_cuda.conf`, in any locale.
const LINKER_FILE: &str = "etc/ld.so.conf.d/000-clmux.conf";

/// Each has a virtual package in Debian.
const OPENCL_VERSIONS: [&str; 7] = ["1.1", "1.2", "2.0", "2.1", "2.2", "3.0", "3.1"];

/// What programs depend on. Not its alternative `libopencl1`, with which every loader conflicts.
const OCL_ICD: &str = "ocl-icd-libopencl1 (= 2.3.4)";

pub(super) fn make(built: &Built, scratch: &Path) -> Result<PathBuf> {
    let architecture = line_from(Command::new("dpkg-architecture").arg("-qDEB_HOST_ARCH"))?;
    let triplet = line_from(Command::new("dpkg-architecture").arg("-qDEB_HOST_MULTIARCH"))?;
    let libdir = Path::new("lib").join(triplet);
    // The folder in which Debian's tools expect a package.
    let tree = scratch.join("debian/clmux");
    let usr = tree.join("usr");
    let binaries = built.stage(&Layout::of(&built.triple).with_libdir(&libdir)?, &usr)?;
    let depends = dependencies(scratch, &binaries)?;
    adapt_to_debian(&usr, &libdir)?;
    put_first_in_cache(&tree, &libdir)?;

    let name = env::var("DEBFULLNAME").unwrap_or("The clmux authors".into());
    let address = env::var("DEBEMAIL").unwrap_or("maintainers@clmux.invalid".into());
    let provided = OPENCL_VERSIONS.map(|version| format!("libopencl-{version}-1")).join(", ");
    let size = line_from(Command::new("du").args(["-sk", "--apparent-size"]).arg(&usr))?;
    let fields = [
        ("@ARCHITECTURE@", architecture.clone()),
        ("@DATE@", line_from(Command::new("date").arg("--rfc-email"))?),
        ("@DEPENDS@", depends),
        ("@LIBDIR@", format!("/usr/{}", libdir.display())),
        ("@MAINTAINER@", format!("{name} <{address}>")),
        ("@MIT@", as_field(&fs::read_to_string(root().join("LICENSE-MIT"))?)),
        ("@PROVIDES@", format!("{OCL_ICD}, {provided}")),
        ("@SIZE@", size.split('\t').next().unwrap_or_default().into()),
        ("@VERSION@", VERSION.into()),
    ];
    for (template, path) in [
        ("control", "DEBIAN/control"),
        ("preinst", "DEBIAN/preinst"),
        ("postrm", "DEBIAN/postrm"),
        ("shlibs", "DEBIAN/shlibs"),
        ("triggers", "DEBIAN/triggers"),
        ("changelog", "usr/share/doc/clmux/changelog.Debian"),
        ("copyright", "usr/share/doc/clmux/copyright"),
        ("lintian-overrides", "usr/share/lintian/overrides/clmux"),
    ] {
        let text = fs::read_to_string(root().join("pack/debian").join(template))?;
        let text = fields.iter().fold(text, |text, (field, value)| text.replace(field, value));
        let executable = text.starts_with("#!");
        Content::File { bytes: text.into_bytes().into(), executable }.place(&tree.join(path))?;
    }
    let compressed =
        ["share/man/man1/clmux.1", "share/doc/clmux/changelog", "share/doc/clmux/changelog.Debian"];
    Command::new("gzip").current_dir(&usr).args(["--best", "--no-name"]).args(compressed).run()?;

    let deb = scratch.join(format!("clmux_{VERSION}_{architecture}.deb"));
    Command::new("chmod").args(["--recursive", "go=u-w"]).arg(&tree).run()?;
    // Ubuntu's default, zstd, cannot be read by Debian before 12.
    let mut build = Command::new("dpkg-deb");
    build.args(["--root-owner-group", "-Zxz", "--build"]).args([&tree, &deb]).read()?;
    Ok(deb)
}

fn adapt_to_debian(usr: &Path, libdir: &Path) -> Result<()> {
    let loader = usr.join(libdir).join("libOpenCL.so.1");
    fs::rename(&loader, loader.with_file_name(LOADER_FILE))?;
    Content::Link(LOADER_FILE.into()).place(&loader)?;
    fs::rename(usr.join("share/zsh/site-functions"), usr.join("share/zsh/vendor-completions"))?;
    // Debian wants it under this name too, compressed. The manual links to the other.
    fs::copy(usr.join("share/doc/clmux/CHANGELOG.md"), usr.join("share/doc/clmux/changelog"))?;
    // The file `copyright` stands for them.
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::remove_file(usr.join("share/doc/clmux").join(licence))?;
    }
    Ok(())
}

/// Has the loader win over those in the folders of `ld.so.conf.d`, which no diversion reaches.
fn put_first_in_cache(tree: &Path, libdir: &Path) -> Result<()> {
    let folder = Path::new("usr").join(libdir).join(FIRST_FOLDER);
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        Content::Link(format!("../{LOADER_FILE}").into()).place(&tree.join(&folder).join(name))?;
    }
    let (list, line) = (folder.join("ld.so.conf"), format!("/{}\n", folder.display()));
    Content::data(line.into_bytes()).place(&tree.join(&list))?;
    // A file in `/etc` would stay until the package is purged, but a link goes with its removal.
    Content::Link(Path::new("/").join(list)).place(&tree.join(LINKER_FILE))?;
    Ok(())
}

fn dependencies(scratch: &Path, binaries: &[PathBuf]) -> Result<String> {
    // The tool insists on these two, and reads neither.
    fs::write(scratch.join("debian/control"), "")?;
    fs::create_dir_all(scratch.join("debian/clmux/DEBIAN"))?;
    let mut tool = Command::new("dpkg-shlibdeps");
    // Only the warning about missing symbols. Old glibc needs libraries that are empty today.
    let line = line_from(tool.current_dir(scratch).args(["--warnings=1", "-O"]).args(binaries))?;
    Ok(line.strip_prefix("shlibs:Depends=").context("no dependency was found")?.into())
}

/// `text` as the further lines of a control file's field.
fn as_field(text: &str) -> String {
    let lines = text.lines().map(|line| format!(" {}", if line.is_empty() { "." } else { line }));
    lines.collect::<Vec<_>>().join("\n")
}

fn line_from(command: &mut Command) -> Result<String> {
    Ok(command.read()?.trim().to_owned())
}
