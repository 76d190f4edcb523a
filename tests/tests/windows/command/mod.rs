//! The command.

mod doctor;
mod registering;
mod running;
