//! Finding the candidates for drivers and layers. Nothing is loaded here.

#![forbid(unsafe_code)]

mod candidate;
mod location;
mod places;
pub mod pointer_file;

pub use candidate::{Candidate, Source};
pub use location::Location;
pub use places::{AS_DRIVER_FOLDER, Place, Search, vendor_folders};
