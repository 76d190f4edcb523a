//! Compiling the C in `tests/c`, and snippets, once for each set of options.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::machine::{built_loader, dist, output_of, root, target_dir};
use crate::target;

/// A C program or shared library, not yet compiled.
#[derive(Clone, Hash)]
#[must_use]
pub struct Build {
    source: String,
    flags: Vec<OsString>,
}

/// The fake driver, whose platform is called `name`. Its options are in `c/fake_driver.c`.
pub fn driver(name: &str) -> Build {
    library(r#"#include "fake_driver.c""#).text("NAME", name)
}

/// The same, but it gets the doctor's kernel right.
pub fn computing(name: &str) -> Build {
    library(r#"#include "fake_computing.c""#).text("NAME", name)
}

/// The fake layer. Its options are in `c/fake_layer.c`.
pub fn layer(name: &str) -> Build {
    library(r#"#include "fake_layer.c""#).text("NAME", name)
}

pub fn library(source: &str) -> Build {
    Build::new(source).flag("-shared")
}

/// A program that begins with `c/client.h` and is linked to libOpenCL in the usual way.
pub fn program(source: &str) -> Build {
    Build::new(&format!("#include \"client.h\"\n#line 1\n{source}")).linked()
}

impl Build {
    /// A program that is not linked to libOpenCL.
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), flags: Vec::new() }
    }

    /// Defines a macro: `NAME` or `NAME=code`.
    pub fn with(self, definition: &str) -> Self {
        self.flag(format!("-D{}", definition.replace('\n', " ")))
    }

    /// Defines a macro as a string.
    pub fn text(self, name: &str, text: &str) -> Self {
        self.with(&format!("{name}={text:?}"))
    }

    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    pub fn linked(self) -> Self {
        let linked = self.flag("-L").flag(dist().join("lib")).flag("-lOpenCL");
        // `IMPORTED_AS` cannot spell the `@N` of the import library's names. The DLL's have none.
        if cfg!(win32) { linked.flag(built_loader()) } else { linked }
    }

    /// The compiled file, which other tests may share: copy it to change it.
    pub fn path(&self) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        let path = cache().join(format!("{:016x}{}", hasher.finish(), self.suffix()));
        if !path.exists() {
            self.compile(&path);
        }
        path
    }

    fn suffix(&self) -> &str {
        match (cfg!(wine), self.flags.contains(&"-shared".into())) {
            (false, _) => "",
            (true, false) => ".exe",
            (true, true) => ".dll",
        }
    }

    fn compile(&self, path: &Path) {
        let scratch = tempfile::tempdir_in(cache()).unwrap();
        // A DLL goes by the name that it had when it was linked.
        let soname = self.flags.iter().find_map(|flag| flag.to_str()?.strip_prefix("-Wl,-soname,"));
        let name = soname.map_or(format!("output{}", self.suffix()), str::to_owned);
        let (source, output) = (scratch.path().join("test.c"), scratch.path().join(name));
        fs::write(&source, &self.source).unwrap();
        let mut cc = target::tool("gcc");
        cc.args(["-g", "-Wall", "-Werror", "-Wno-unused-function", "-fno-strict-aliasing"]);
        for folder in include_folders() {
            cc.arg("-I").arg(folder);
        }
        if cfg!(any(wine, old_glibc)) {
            // That compiler may have OpenCL's headers, and none of the host's others.
            std::os::unix::fs::symlink("/usr/include/CL", scratch.path().join("CL")).unwrap();
            cc.arg("-I").arg(scratch.path());
        }
        if cfg!(wine) {
            cc.arg(source).args(&self.flags);
            // As in a real 32-bit driver, the names of the exports lose their `@N`.
            cc.args(cfg!(win32).then_some("-Wl,--kill-at"));
            // Without the intrinsics and the desktop, windows.h takes a fifth of the time.
            cc.args([
                "-DWIN32_LEAN_AND_MEAN",
                "-D_X86INTRIN_H_INCLUDED",
                "-U__SSE__",
                "-U__SSE2__",
            ]);
            cc.args(["-static-libgcc", "-l:libwinpthread.a"]);
        } else {
            cc.args(["-D_GNU_SOURCE", "-fPIC", "-pthread", "-Wl,--no-as-needed"]);
            cc.arg(source).args(&self.flags).arg("-ldl");
        }
        if cfg!(old_glibc) && !self.flags.contains(&"-shared".into()) {
            // The program runs on that C library. An RPATH serves all that it loads, too.
            let libraries = target::old_libraries();
            cc.arg(format!("-Wl,--dynamic-linker={}/ld-linux-x86-64.so.2", libraries.display()));
            cc.arg(format!("-Wl,--disable-new-dtags,-rpath,{}", libraries.display()));
            cc.arg(format!("-Wl,-rpath,{}/lib", target::old_toolchain().display()));
        }
        output_of(cc.arg("-o").arg(&output));
        // Another test may have built the same, and be comparing that file's identity by now.
        _ = fs::hard_link(output, path);
    }
}

fn include_folders() -> [PathBuf; 3] {
    ["tests/c", "icd/cdylib/include", "examples"].map(|folder| root().join(folder))
}

/// A folder that is new whenever any file that a build can include has changed.
fn cache() -> &'static Path {
    static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        target::triple().hash(&mut hasher);
        include_folders().iter().for_each(|folder| hash_tree(folder, &mut hasher));
        let cache = target_dir().join(format!("test-builds/{:016x}", hasher.finish()));
        fs::create_dir_all(&cache).unwrap();
        cache
    });
    &CACHE
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    match fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| hash_tree(&entry.unwrap().path(), hasher)),
        Err(_) => fs::read(path).ok().hash(hasher),
    }
}
