//! `clmux doctor`

mod boards;
mod drivers;
mod hardware;
mod libraries;
mod machine;
mod no_gpu;
mod omissions;
mod packaged;
mod program;
