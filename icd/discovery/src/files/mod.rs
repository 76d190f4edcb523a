//! Reading files that may hold anything: small text files, and the headers of libraries.

pub mod binary;
pub(crate) mod small_file;
pub(crate) mod symbols;

pub use small_file::FileFault;
