//! Safe changes to calls whose arguments are not [`SafeArguments`](crate::SafeArguments).

use std::ffi::CStr;

use clmux_dispatch::types::*;

use super::state::Call;
use crate::driver::outcome::Outcome;
use crate::generated::args::{
    Args, CreateImage, CreateImageWithProperties, CreateProgramWithSource,
};
use crate::values::plain::ImageDesc;
use crate::values::pointer::{Address, In};
use crate::values::terminated::Text;

impl Call {
    /// As [`Self::forward`] for `clCreateProgramWithSource`, with another source. It panics for
    /// another function.
    pub fn forward_with_source(&self, source: &CStr) -> Outcome {
        let args = self.get().expect("the call makes a program of source");
        let piece = Text::from(source).address();
        let (count, strings, lengths) = (1, In::from(&piece), In::NULL);
        // SAFETY: the one piece ends with a NUL.
        unsafe {
            self.forward_with_unchecked(CreateProgramWithSource { count, strings, lengths, ..args })
        }
    }

    /// As [`Self::forward`] for `clCreateImage` and `clCreateImageWithProperties`, with other flags,
    /// another description and no memory of the host's. It panics for another function.
    pub fn forward_with_image(&self, flags: cl_mem_flags, description: &ImageDesc) -> Outcome {
        let (image_desc, host_ptr) = (description.into(), Address::NULL);
        // SAFETY: there is no memory to overrun, and the properties are the program's own.
        unsafe {
            match self.args() {
                Args::CreateImage(args) => {
                    self.forward_with_unchecked(CreateImage { flags, image_desc, host_ptr, ..args })
                }
                Args::CreateImageWithProperties(args) => {
                    self.forward_with_unchecked(CreateImageWithProperties {
                        flags,
                        image_desc,
                        host_ptr,
                        ..args
                    })
                }
                _ => panic!("the call makes no image from a description"),
            }
        }
    }
}
