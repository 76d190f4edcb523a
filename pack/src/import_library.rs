//! The import library for 32-bit MinGW.
//!
//! There a C program asks the linker for `_clFinish@4`, with the size of the arguments, while the
//! DLL exports `clFinish`. The import library that rustc leaves has only the plain names.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tool::{read, run};

/// Replaces the one in `folder`, going by the symbols of the DLL beside it.
pub(crate) fn rewrite(folder: &Path) -> Result<()> {
    let symbols = read(binutil("nm", folder).arg("OpenCL.dll"))?;
    let names = symbols.lines().filter_map(|line| Some(line.split_once(" T _")?.1));
    let exports = Vec::from_iter(names.filter(|name| name.starts_with("cl") && name.contains('@')));
    ensure!(!exports.is_empty(), "OpenCL.dll has no symbols to make an import library from");
    let definition = format!("LIBRARY OpenCL.dll\nEXPORTS\n{}\n", exports.join("\n"));
    fs::write(folder.join("OpenCL.def"), definition)?;

    // Cargo's file is a hard link, which must not be written through.
    fs::remove_file(folder.join("libOpenCL.dll.a"))?;
    let options = ["--kill-at", "--input-def=OpenCL.def", "--output-lib=libOpenCL.dll.a"];
    run(binutil("dlltool", folder).args(options))
}

/// Under the name by which rustc itself looks for `dlltool`.
fn binutil(name: &str, folder: &Path) -> Command {
    let mut tool =
        Command::new(if cfg!(windows) { name.into() } else { format!("i686-w64-mingw32-{name}") });
    tool.current_dir(folder);
    tool
}
