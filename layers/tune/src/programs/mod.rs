//! The controls over what is built: `CLMUX_BUILD_OPTIONS` and `CLMUX_KERNELS`.

mod edit;
mod first_kernel;
mod hooks;
mod kernels;
mod options;

pub(crate) use hooks::Programs;
pub(crate) use kernels::Kernels;
pub(crate) use options::BuildOptions;
