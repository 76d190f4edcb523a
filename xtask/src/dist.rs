//! `cargo xtask dist`

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, root, target_dir};

#[derive(clap::Args, Default)]
pub(crate) struct Options {
    /// Build for this target, in target/TRIPLE/dist
    #[arg(long, value_name = "TRIPLE")]
    pub(crate) target: Option<String>,
}

/// Each file of a prefix: where Cargo leaves it, and where it goes.
struct Layout {
    files: &'static [(&'static str, &'static str)],
    /// The name that linkers look for, and the file beside it that it points at.
    link: Option<(&'static str, &'static str)>,
}

const LINUX: Layout = Layout {
    files: &[
        ("library/libOpenCL.so", "lib/libOpenCL.so.1"),
        ("library/libclmux_trace.so", "lib/libclmux_trace.so"),
        ("release/clmux", "bin/clmux"),
    ],
    link: Some(("lib/libOpenCL.so", "libOpenCL.so.1")),
};

const ANDROID: Layout = Layout {
    files: &[("library/libOpenCL.so", "lib/libOpenCL.so"), LINUX.files[1], LINUX.files[2]],
    link: None,
};

const MACOS: Layout = Layout {
    files: &[
        ("library/libOpenCL.dylib", "lib/libOpenCL.1.dylib"),
        ("library/libclmux_trace.dylib", "lib/libclmux_trace.dylib"),
        ("release/clmux", "bin/clmux"),
    ],
    link: Some(("lib/libOpenCL.dylib", "libOpenCL.1.dylib")),
};

const MINGW: Layout = Layout {
    files: &[
        ("library/OpenCL.dll", "bin/OpenCL.dll"),
        ("library/clmux_trace.dll", "bin/clmux_trace.dll"),
        ("release/clmux.exe", "bin/clmux.exe"),
        ("library/libOpenCL.dll.a", "lib/libOpenCL.dll.a"),
    ],
    link: None,
};

const MSVC: Layout = Layout {
    files: &[
        MINGW.files[0],
        MINGW.files[1],
        MINGW.files[2],
        ("library/OpenCL.dll.lib", "lib/OpenCL.lib"),
    ],
    link: None,
};

impl Options {
    fn layout(&self) -> Result<Layout> {
        let triple = match &self.target {
            Some(triple) => triple.clone(),
            None => host()?,
        };
        Ok(match triple {
            _ if triple.ends_with("-windows-msvc") => MSVC,
            _ if triple.contains("-windows-") => MINGW,
            _ if triple.contains("-android") => ANDROID,
            _ if triple.contains("-apple-") => MACOS,
            _ => LINUX,
        })
    }

    /// The folder that has Cargo's profiles for this target.
    fn built(&self) -> PathBuf {
        self.target.iter().fold(target_dir(), |folder, triple| folder.join(triple))
    }

    fn build(&self, words: &str) -> Result<()> {
        let target = self.target.iter().flat_map(|triple| ["--target", triple]);
        cargo(&format!("build --locked {words}")).args(target).run()
    }
}

/// Builds the prefix and returns its path.
pub(crate) fn run(options: &Options) -> Result<PathBuf> {
    // Built alone, so that no other package's features reach the loader's dependencies.
    options.build("--profile library --package clmux-libopencl")?;
    options.build("--profile library --package clmux-trace")?;
    options.build("--release --package clmux")?;

    let (layout, built) = (options.layout()?, options.built());
    let prefix = built.join("dist");
    for (from, to) in layout.files {
        place(&built.join(from), &prefix.join(to))?;
    }
    if let Some((name, target)) = layout.link {
        link(target, &prefix.join(name))?;
    }
    place(&root().join("icd/cdylib/include/clmux.h"), &prefix.join("include/clmux.h"))?;
    Ok(prefix)
}

fn host() -> Result<String> {
    let about = cargo("--version --verbose").read()?;
    let host = about.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.context("cargo does not name its host")?.to_owned())
}

/// Copies and then renames, since a running program may have the old file mapped.
fn place(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().expect("a file of the prefix lies in a folder");
    fs::create_dir_all(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(from, &copy).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(copy.persist(to)?)
}

fn link(target: &str, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    if link.is_symlink() { Ok(()) } else { symlink(target, link) }
}
