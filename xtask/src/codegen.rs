//! `cargo xtask gen`

use std::fs;

use anyhow::{Result, ensure};

use crate::shell::root;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Write nothing, and fail if a generated file is stale
    #[arg(long)]
    pub(crate) check: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    for output in clmux_gen::outputs(&clmux_gen::read_api(root())?)? {
        let path = root().join(output.path);
        if fs::read_to_string(&path).is_ok_and(|text| text == output.text) {
            continue;
        }
        ensure!(!options.check, "{} is stale: run `cargo xtask gen`", output.path);
        fs::create_dir_all(path.parent().expect("a generated file lies in a folder"))?;
        fs::write(&path, output.text)?;
        println!("wrote {}", output.path);
    }
    Ok(())
}
