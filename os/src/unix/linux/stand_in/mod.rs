//! Standing in for a program, so that its caller cannot tell that it has a parent of ours.
//!
//! The program stays in the command's process group, and so gets the terminal and a job's signals
//! by itself. The command passes on what is sent to it alone, stops when the program does, and ends
//! as it did.

mod command;
mod own_group;
mod processes;
mod signals;
mod witness;

pub use command::{StandIn, end_as};
