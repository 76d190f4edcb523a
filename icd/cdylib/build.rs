//! The link flags that make this file a `libOpenCL.so.1`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const EXPORTS: &str = "src/generated/exports.map";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={EXPORTS}");
    println!("cargo::rustc-check-cfg=cfg(symver)");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }

    // rustc passes a version script of its own, which already claims every symbol. So ours only
    // declares the versions, and a `.symver` beside each export assigns one.
    let nodes: String = fs::read_to_string(EXPORTS)?
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(' '))
        .collect();
    let script = Path::new(&env::var("OUT_DIR")?).join("versions.map");
    fs::write(&script, nodes)?;
    println!("cargo::rustc-cfg=symver");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}", script.display());
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libOpenCL.so.1");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");
    // Programs call OpenCL from late destructors, and thread-locals crash after `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    Ok(())
}
