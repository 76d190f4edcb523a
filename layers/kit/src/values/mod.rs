//! Arguments as typed values. This is the only code that follows the program's pointers.

pub(crate) mod arguments;
pub(crate) mod handle;
pub(crate) mod plain;
pub(crate) mod pointer;
pub(crate) mod terminated;
pub(crate) mod value;
