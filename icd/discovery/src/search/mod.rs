//! Finding the candidates for drivers and layers. Nothing is loaded here.

#![forbid(unsafe_code)]

mod candidate;
mod folders;
mod location;
mod places;
pub mod pointer_file;

pub use candidate::{Candidate, Source};
pub use folders::vendor_folders;
pub use location::Location;
pub use places::{AS_DRIVER_FOLDER, Place, Search};
