//! Making memory objects, and moving their bytes.

pub(super) mod buffers;
pub(super) mod flags;
pub(super) mod images;
pub(super) mod operands;
pub(super) mod svm;
pub(super) mod transfers;
mod views;
