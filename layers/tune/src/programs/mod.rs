//! The controls over what is built: `CLMUX_BUILD_OPTIONS` and `CLMUX_KERNELS`.

mod binaries;
mod cache_key;
mod edit;
mod first_kernel;
mod hooks;
mod kernels;
mod notices;
mod options;

pub(crate) use hooks::Programs;
