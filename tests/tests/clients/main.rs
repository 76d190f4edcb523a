//! Real programs, unmodified, on our loader and on ocl-icd. `cargo xtask test --clients` installs
//! them all and runs the ignored tests too.

mod choosing;
mod conda;
mod layers_conda;
mod programs;
mod remote;
mod stage;
