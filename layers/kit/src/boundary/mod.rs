//! Between the loader and a layer: the entry points, and the way of a call through them.

mod entries;
pub mod exports;
mod pass;
mod process;
mod straight;
pub(crate) mod thunks;
mod unchosen;
