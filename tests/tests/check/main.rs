//! `clmux check`, from outside.

mod command;
mod growth;
mod judge;
mod rules;
mod support;
mod surroundings;
mod unchanged;
