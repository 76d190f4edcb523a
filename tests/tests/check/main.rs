//! `clmux check`, from outside.

mod command;
mod growth;
mod harm;
mod judge;
mod lifetimes;
mod rules;
mod support;
mod surroundings;
mod unchanged;
