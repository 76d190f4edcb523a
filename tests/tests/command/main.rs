//! The `clmux` command, from outside.

mod doctor;
mod manual;
mod registering;
mod run;
mod support;
mod switching;
mod system;
mod traps;
