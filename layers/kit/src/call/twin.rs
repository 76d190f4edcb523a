//! A kernel of the layer's own that is given what the program gives one of its kernels.

use std::ffi::CStr;

use clmux_dispatch::types::*;

use super::state::Call;
use crate::driver::outcome::Spare;
use crate::driver::query::ArgOf;
use crate::driver::{Driver, Retained};
use crate::generated::args::{Args, CloneKernel, CreateKernel, SetKernelArg};
use crate::generated::functions::Function;
use crate::values::handle::{Handle, Kernel, Mem, Program, Sampler};

/// It knows which of its parameters take plain bytes, so that none are taken for a handle.
pub struct Twin {
    driver: Driver,
    kernel: Retained<Kernel>,
    takes_bytes: Vec<bool>,
}

impl Twin {
    /// `program` must have been built with `-cl-kernel-arg-info`.
    pub fn new(driver: Driver, program: Program, name: &CStr) -> Result<Self, cl_int> {
        let kernel: Retained<Kernel> =
            driver.create(CreateKernel { program, kernel_name: name.into() })?;
        let takes_bytes = |index| {
            let argument = ArgOf(*kernel, index);
            let number = |name| driver.info::<u32>(argument, name);
            Ok(number(CL_KERNEL_ARG_ADDRESS_QUALIFIER)? == CL_KERNEL_ARG_ADDRESS_PRIVATE
                && number(CL_KERNEL_ARG_ACCESS_QUALIFIER)? == CL_KERNEL_ARG_ACCESS_NONE
                && !["sampler_t", "queue_t"]
                    .contains(&&*driver.info_text(argument, CL_KERNEL_ARG_TYPE_NAME)?))
        };
        let count = driver.info::<u32>(*kernel, CL_KERNEL_NUM_ARGS)?;
        let takes_bytes = (0..count).map(takes_bytes).collect::<Result<_, cl_int>>()?;
        Ok(Self { driver, kernel, takes_bytes })
    }

    /// Another, with the same arguments.
    pub fn cloned(&self) -> Result<Self, cl_int> {
        let kernel = self.driver.create(CloneKernel { source_kernel: *self.kernel })?;
        Ok(Self { driver: self.driver, kernel, takes_bytes: self.takes_bytes.clone() })
    }

    /// Its handle, for a launch or a query.
    pub fn kernel(&self) -> Kernel {
        *self.kernel
    }

    /// Makes the program's `clSetKernelArg…` or `clSetKernelExecInfo…` once more, on this kernel.
    /// Where that passes a memory object or a sampler, `object` has to be it.
    pub fn repeat(&self, call: &Call, object: Option<Handle>) -> Result<(), cl_int> {
        if !Self::repeats(call.function()) {
            return Err(CL_INVALID_OPERATION);
        }
        if let Args::SetKernelArg(args) = call.args()
            && !args.arg_value.is_null()
            && !self.takes_bytes(args.arg_index)
        {
            let is_object =
                |it: &Handle| !it.cast::<Mem>().is_null() || !it.cast::<Sampler>().is_null();
            if args.arg_value.handle() != Some(object.filter(is_object).unwrap_or_default()) {
                return Err(CL_INVALID_ARG_VALUE);
            }
        }
        let mut words = call.words;
        words[0] = self.kernel.address() as u64;
        // SAFETY: each of these functions takes a kernel first. No other handle is made up, and any
        // address is one that the program has given to a kernel.
        call.thread.in_driver(|| unsafe { Spare::default().invoke(call.target, words) }).result()
    }

    /// Whether [`Self::repeat`] takes a call of this function.
    pub fn repeats(function: Function) -> bool {
        ["clSetKernelArg", "clSetKernelExecInfo"].iter().any(|it| function.name().starts_with(it))
    }

    /// Sets a parameter that takes plain bytes.
    pub fn set_numbers(&self, index: u32, numbers: &[u64]) -> Result<(), cl_int> {
        if !self.takes_bytes(index) {
            return Err(CL_INVALID_ARG_VALUE);
        }
        // SAFETY: the driver does not take them for a handle.
        unsafe { self.set(index, bytemuck::cast_slice(numbers)) }
    }

    /// Sets a parameter that is a pointer.
    pub fn set_buffer(&self, index: u32, buffer: Mem) -> Result<(), cl_int> {
        // SAFETY: it is a handle, and the driver checks the kind of one.
        unsafe { self.set(index, &buffer.address().to_ne_bytes()) }
    }

    fn takes_bytes(&self, index: u32) -> bool {
        self.takes_bytes.get(index as usize) == Some(&true)
    }

    /// # Safety
    /// If the parameter takes a handle, `bytes` are one.
    unsafe fn set(&self, arg_index: u32, bytes: &[u8]) -> Result<(), cl_int> {
        let (kernel, arg_size, arg_value) = (*self.kernel, bytes.len(), bytes.into());
        // SAFETY: the caller answers for the bytes.
        unsafe {
            self.driver.call_unchecked(SetKernelArg { kernel, arg_index, arg_size, arg_value })
        }
        .result()
    }
}
