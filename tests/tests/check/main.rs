//! `clmux check`, from outside.

mod ci;
mod command;
mod faults;
mod growth;
mod harm;
mod inside;
mod judge;
mod legal;
mod lifetimes;
mod places;
mod rules;
mod support;
mod surroundings;
mod unchanged;
