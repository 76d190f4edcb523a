//! Layers that are built on the kit, from outside.

mod budget;
mod compiling;
mod meddling;
mod mistakes;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use clmux_tests::machine::{output_of, root, target_dir};

/// The folder in which the kit and its examples have been built, as a stranger would.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let words = ["build", "--locked", "--package=clmux-kit", "--lib", "--examples"];
    output_of(Command::new(env!("CARGO")).args(words).current_dir(root()));
    target_dir().join("debug")
});

fn example(name: &str) -> PathBuf {
    BUILT.join(format!("examples/lib{name}.so"))
}
