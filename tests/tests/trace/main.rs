//! The trace layer and `clmux trace`, from outside.

mod calls;
mod command;
mod cost;
mod endings;
mod extensions;
mod files;
mod harm;
mod leaks;
mod parent;
mod remarks;
mod summary;
mod support;
mod timeline;
