//! `clmux doctor`

mod drivers;
mod hardware;
mod libraries;
mod omissions;
mod program;
