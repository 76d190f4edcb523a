//! Other people's test suites, whose verdicts no tool may change.
//!
//! Each floor is below what passes on Debian 12's drivers.

mod compare;
mod heavy;
mod piglit;
mod pyopencl;
mod quick;
mod rig;
