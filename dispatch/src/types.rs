//! Every type and constant that a signature in the table mentions.

pub use core::ffi::{c_char, c_uchar, c_void};

pub use opencl_sys::cl_icd::*;
pub use opencl_sys::cl_layer::*;
pub use opencl_sys::*;

#[allow(non_camel_case_types, reason = "the C name")]
pub type size_t = usize;
