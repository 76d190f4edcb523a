//! Builds the shared libraries for `src/bundle.rs`, in release builds alone.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clmux_pack::{Layout, Libraries, Part};

/// What the libraries are built from, within the workspace.
const SOURCES: [&str; 6] = ["Cargo.lock", "Cargo.toml", "dispatch", "icd", "layers", "os"];

fn main() -> Result<()> {
    let (target, out) = (env::var("TARGET")?, PathBuf::from(env::var("OUT_DIR")?));
    println!("cargo::rustc-env=TARGET={target}");
    println!("cargo::rerun-if-changed=build.rs");
    // Clippy sets this.
    println!("cargo::rerun-if-env-changed=RUSTC_WORKSPACE_WRAPPER");
    let is_linting = env::var_os("CLIPPY_ARGS").is_some();

    let mut files = String::new();
    if cfg!(feature = "bundle") && env::var("PROFILE")? == "release" && !is_linting {
        let folder = build(&target, &out)?;
        for (_, part) in Layout::of(&target).parts() {
            if let Part::Built(name) = part {
                writeln!(files, "({name:?}, include_bytes!({:?})),", folder.join(&name))?;
            }
        }
    }
    Ok(fs::write(out.join("bundle.rs"), format!("&[{files}]"))?)
}

fn build(target: &str, out: &Path) -> Result<PathBuf> {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let workspace = package.parent().context("the command lies in no workspace")?;
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    // A folder of its own, since the Cargo that runs this script has locked the usual one.
    let target_dir = &out.join("target");
    Libraries { workspace, target_dir, target: Some(target), linker: None }.build()
}
