//! The `clmux` command, from outside.

mod angle;
mod consistency;
mod devices;
mod doctor;
mod manual;
mod registering;
mod released;
mod run;
mod support;
mod switching;
mod system;
