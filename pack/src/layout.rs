//! Which files make a prefix, on each system.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::Content;

const HEADER: &[u8] = include_bytes!("../../icd/cdylib/include/clmux.h");

/// The layers that a prefix has. Each is built by the package `clmux-NAME`.
pub(crate) const LAYERS: &[&str] = &["check", "trace", "tune"];

/// The files that the command prints, each with the arguments that ask for it.
const PRINTED: [(&str, &[&str]); 4] = [
    ("share/man/man1/clmux.1", &["man"]),
    ("share/bash-completion/completions/clmux", &["completions", "bash"]),
    ("share/zsh/site-functions/_clmux", &["completions", "zsh"]),
    ("share/fish/vendor_completions.d/clmux.fish", &["completions", "fish"]),
];

/// Where the contents of a file come from.
pub enum Part {
    /// The file that Cargo builds under this name.
    Built(String),
    Command,
    /// What the command prints when given these arguments.
    Printed(&'static [&'static str]),
    Fixed(Content),
}

/// Whoever has the built files at hand.
pub trait BuiltFiles {
    /// The file that Cargo calls `built` and a prefix calls `installed`.
    fn built(&self, built: &str, installed: &Path) -> Result<Cow<'static, [u8]>>;
    fn command(&self) -> Result<Vec<u8>>;
    fn printed(&self, arguments: &[&str]) -> Result<String>;
}

#[derive(Clone, Copy, PartialEq)]
enum System {
    Linux,
    Android,
    Apple,
    MinGw,
    Msvc,
}

pub struct Layout {
    system: System,
    libdir: PathBuf,
}

impl Layout {
    pub fn of(triple: &str) -> Self {
        let system = match triple {
            _ if triple.ends_with("-windows-msvc") => System::Msvc,
            _ if triple.contains("-windows-") => System::MinGw,
            _ if triple.contains("-android") => System::Android,
            _ if triple.contains("-apple-") => System::Apple,
            _ => System::Linux,
        };
        Self { system, libdir: "lib".into() }
    }

    /// With the libraries in another folder from which the loader can still find its prefix.
    pub fn with_libdir(self, libdir: &Path) -> Result<Self> {
        let names: Vec<_> = libdir.iter().map(|name| name.to_str().unwrap_or_default()).collect();
        let is_known = match names[..] {
            ["lib" | "lib32" | "lib64"] => true,
            ["lib", triplet] => triplet.contains("-linux-"),
            _ => false,
        };
        ensure!(is_known, "--libdir takes lib, lib32, lib64 or lib/TRIPLET, not {libdir:?}");
        Ok(Self { libdir: libdir.components().collect(), ..self })
    }

    pub fn libdir(&self) -> &Path {
        &self.libdir
    }

    /// Each file's path within the prefix, and what it is.
    pub fn parts(&self) -> Vec<(PathBuf, Part)> {
        use Part::{Command, Fixed, Printed};
        let lib = |name| self.libdir.join(name);
        let built = |name: &str| Part::Built(name.into());
        let link = |target: &str| Fixed(Content::Link(target.into()));
        let mut parts = match self.system {
            System::Linux => vec![
                (lib("libOpenCL.so.1"), built("libOpenCL.so")),
                (lib("libOpenCL.so"), link("libOpenCL.so.1")),
            ],
            System::Android => vec![(lib("libOpenCL.so"), built("libOpenCL.so"))],
            System::Apple => vec![
                (lib("libOpenCL.1.dylib"), built("libOpenCL.dylib")),
                (lib("libOpenCL.dylib"), link("libOpenCL.1.dylib")),
            ],
            System::MinGw => vec![(lib("libOpenCL.dll.a"), built("libOpenCL.dll.a"))],
            System::Msvc => vec![(lib("OpenCL.lib"), built("OpenCL.dll.lib"))],
        };
        parts.extend(LAYERS.iter().map(|layer| self.layer(layer)));
        if matches!(self.system, System::MinGw | System::Msvc) {
            parts.push(("bin/OpenCL.dll".into(), built("OpenCL.dll")));
            parts.push(("bin/clmux.exe".into(), Command));
        } else {
            parts.push(("bin/clmux".into(), Command));
            parts.extend(PRINTED.map(|(path, arguments)| (path.into(), Printed(arguments))));
        }
        parts.push(("include/clmux.h".into(), Fixed(Content::data(HEADER))));
        parts.push((lib("pkgconfig/OpenCL.pc"), Fixed(Content::data(self.pkg_config()))));
        parts
    }

    /// Each file's path within the prefix, and its contents.
    pub fn files(&self, built: &impl BuiltFiles) -> Result<Vec<(PathBuf, Content)>> {
        let fetch = |path: &Path, part| {
            anyhow::Ok(match part {
                Part::Built(name) => Content::data(built.built(&name, path)?),
                Part::Command => Content::File { bytes: built.command()?.into(), executable: true },
                Part::Printed(arguments) => Content::data(built.printed(arguments)?.into_bytes()),
                Part::Fixed(content) => content,
            })
        };
        let files = self.parts().into_iter().map(|(path, part)| {
            let content = fetch(&path, part).with_context(|| format!("cannot get {path:?}"))?;
            Ok((path, content))
        });
        files.collect()
    }

    fn layer(&self, name: &str) -> (PathBuf, Part) {
        let (folder, file) = match self.system {
            System::Linux | System::Android => (&*self.libdir, format!("libclmux_{name}.so")),
            System::Apple => (&*self.libdir, format!("libclmux_{name}.dylib")),
            System::MinGw | System::Msvc => (Path::new("bin"), format!("clmux_{name}.dll")),
        };
        (folder.join(&file), Part::Built(file))
    }

    /// It names no absolute path, so that the prefix can move. The version is OpenCL's.
    fn pkg_config(&self) -> Vec<u8> {
        let up = self.libdir.components().map(|_| "/..").collect::<String>();
        format!(
            "prefix=${{pcfiledir}}/..{up}\n\
             libdir=${{prefix}}/{}\n\
             includedir=${{prefix}}/include\n\n\
             Name: OpenCL\n\
             Description: clmux, an OpenCL loader\n\
             Version: 3.1\n\
             Libs: -L${{libdir}} -lOpenCL\n\
             Cflags: -I${{includedir}}\n",
            self.libdir.display()
        )
        .into_bytes()
    }
}
