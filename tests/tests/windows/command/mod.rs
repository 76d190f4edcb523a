//! The command.

mod doctor;
mod layers;
mod registering;
mod running;
