//! Layers that are built on the kit, from outside.

mod budget;
mod meddling;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use clmux_tests::machine::{output_of, root, target_dir};

/// One of the kit's examples, built as a stranger would.
fn example(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let words = ["build", "--locked", "--package=clmux-kit", "--examples"];
        output_of(Command::new(env!("CARGO")).args(words).current_dir(root()));
        target_dir().join("debug/examples")
    });
    FOLDER.join(format!("lib{name}.so"))
}
