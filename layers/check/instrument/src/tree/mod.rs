//! clang's syntax tree, and what is known of each function.

mod kind;
mod node;
mod program;
mod types;

pub(crate) use kind::Kind;
pub(crate) use node::{Node, Syntax};
pub(crate) use program::{Callee, Function, Program, Traits};
pub(crate) use types::Space;
