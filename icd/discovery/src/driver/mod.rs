//! From a library, or a table, to platforms with complete tables.

mod adopt;
pub(crate) mod code;
mod entry_points;
pub mod library;
mod raw_table;
mod recognise;

pub use adopt::{AcceptedDriver, AdoptOptions, GET_FUNCTION, GetFunction, SET_DATA, SetData};
pub use entry_points::Driver;
pub use raw_table::{RawTable, is_icd_object};
pub(crate) use recognise::TABLE;
pub use recognise::UNREGISTER;
