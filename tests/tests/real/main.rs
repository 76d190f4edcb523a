//! The built loader with real drivers, real clients and the real headers.

mod drivers;
mod examples;
mod headers;
