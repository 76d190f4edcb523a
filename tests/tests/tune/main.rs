//! The controls, and the layer that carries them out.

mod build_options;
mod caches;
mod kernels;
mod presenting;
mod real_programs;
mod settings;
mod support;
mod waiting;
