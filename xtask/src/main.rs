//! The project's chores: `cargo xtask --help`.

#![forbid(unsafe_code)]

mod bench;
mod codegen;
mod demo;
mod dist;
mod environment;
mod packages;
mod shell;
mod test;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Builds, tests and measures clmux")]
enum Task {
    /// Write the generated files
    Gen(codegen::Options),
    /// Build a relocatable prefix in target/dist
    Dist(dist::Options),
    /// Run clinfo and a kernel through the library, installing clinfo and PoCL if need be
    Demo,
    /// Run every check and test, installing what they need
    Test(test::Options),
    /// Measure the library beside other loaders
    Bench(bench::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Gen(options) => codegen::run(&options),
        Task::Dist(options) => dist::run(&options).map(drop),
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options),
    }
}
