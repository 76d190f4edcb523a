//! The built loader, seen from outside, with fake drivers and layers.

mod forwarding;
