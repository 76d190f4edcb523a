//! `clmux check`, from outside.

mod command;
mod growth;
mod harm;
mod judge;
mod legal;
mod lifetimes;
mod rules;
mod support;
mod surroundings;
mod unchanged;
