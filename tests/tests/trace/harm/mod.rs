//! A traced program runs as an untraced one does.

mod held_events;
mod process;
mod real_programs;
mod sequences;
mod unseen;
