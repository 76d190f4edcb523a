//! The link flags that make this file a `libOpenCL.so.1`, or the same under another system's name.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const EXPORTS: &str = "src/generated/exports.map";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={EXPORTS}");
    println!("cargo::rustc-check-cfg=cfg(symver)");
    match &*env::var("CARGO_CFG_TARGET_OS")? {
        "linux" => {
            version_symbols()?;
            name_elf_library("libOpenCL.so.1");
        }
        "android" => name_elf_library("libOpenCL.so"),
        "macos" => link_with("-install_name,@rpath/libOpenCL.1.dylib"),
        _ => {}
    }
    Ok(())
}

fn name_elf_library(soname: &str) {
    link_with(&format!("-soname,{soname}"));
    link_with("-Bsymbolic-functions");
    // Programs call OpenCL from late destructors, and thread-locals crash after `dlclose`.
    link_with("-z,nodelete");
}

/// rustc passes a version script of its own, which already claims every symbol. So ours only
/// declares the versions, and a `.symver` beside each export assigns one.
fn version_symbols() -> Result<(), Box<dyn Error>> {
    let nodes: String = fs::read_to_string(EXPORTS)?
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(' '))
        .collect();
    let script = Path::new(&env::var("OUT_DIR")?).join("versions.map");
    fs::write(&script, nodes)?;
    let option = format!("--version-script={}", script.display());
    if linker_takes(&option)? {
        println!("cargo::rustc-cfg=symver");
        link_with(&option);
    } else {
        println!("cargo::warning=with this linker, symbols get their versions only in a prefix");
    }
    Ok(())
}

/// lld takes a second version script. GNU ld does not, and `clmux-pack` then links the file anew.
fn linker_takes(option: &str) -> Result<bool, Box<dyn Error>> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["-", "--crate-type=cdylib", "--target", &env::var("TARGET")?]);
    rustc.args(["--out-dir", &env::var("OUT_DIR")?, &format!("-Clink-arg=-Wl,{option}")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'));
    Ok(rustc.output()?.status.success())
}

fn link_with(option: &str) {
    println!("cargo::rustc-cdylib-link-arg=-Wl,{option}");
}
