//! How a layer learns what is wanted, and says what it has found.

pub(crate) mod commands;
pub(crate) mod counts;
pub(crate) mod in_flight;
pub(crate) mod journal;
pub(crate) mod json_list;
pub(crate) mod output;
pub mod settings;
mod stored_site;
pub mod supervisor;
pub mod text;
