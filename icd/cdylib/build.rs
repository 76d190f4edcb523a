//! The link flags that make this file a `libOpenCL.so.1`, or the same under another system's name.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use winresource::{VersionInfo, WindowsResource};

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
        "windows" => add_version_resource()?,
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

/// A driver's installer replaces an `OpenCL.dll` whose file version is below that of its own copy.
/// The Khronos loader's begins with the version of OpenCL, so ours does too, and ends with clmux's.
fn add_version_resource() -> Result<(), Box<dyn Error>> {
    const VFT_DLL: u64 = 2;
    let own =
        |part| Ok::<u64, Box<dyn Error>>(env::var(format!("CARGO_PKG_VERSION_{part}"))?.parse()?);
    let version = [3, 1, own("MAJOR")? * 100 + own("MINOR")?, own("PATCH")?];
    let packed = version.iter().fold(0, |packed, part| packed << 16 | part);
    let mut resource = WindowsResource::new();
    resource
        .set_version_info(VersionInfo::FILEVERSION, packed)
        .set_version_info(VersionInfo::FILETYPE, VFT_DLL)
        .set("FileVersion", &version.map(|part| part.to_string()).join("."))
        .set("FileDescription", "OpenCL loader")
        .set("ProductName", "clmux")
        .set("OriginalFilename", "OpenCL.dll");
    // Clippy sets this. It links nothing, and so should need no resource compiler.
    println!("cargo::rerun-if-env-changed=RUSTC_WORKSPACE_WRAPPER");
    if env::var_os("CLIPPY_ARGS").is_none() {
        resource.compile().map_err(|error| {
            format!("cannot run the resource compiler (windres, rc or llvm-rc): {error}")
        })?;
    }
    Ok(())
}

fn link_with(option: &str) {
    println!("cargo::rustc-cdylib-link-arg=-Wl,{option}");
}
