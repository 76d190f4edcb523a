//! Telling a question whose answer is no from a failure.

use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Outcome, Param};

/// The queries of extensions are numbered from here on.
const FIRST_OF_EXTENSIONS: u64 = 0x2000;

/// Whether a call that failed has only asked for something that a driver need not have.
pub(crate) fn is_probe(call: &Call, outcome: &Outcome) -> bool {
    let function = call.function();
    match outcome.status {
        CL_DEVICE_NOT_FOUND => {
            matches!(function, Function::clGetDeviceIDs | Function::clCreateContextFromType)
        }
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE => true,
        CL_INVALID_VALUE if is_query(function) => {
            let is_optional =
                call.number(Param::param_name).is_some_and(|name| is_optional(function, name));
            // Too little room for an answer gets the same error.
            is_optional && call.answer_size() == Err(CL_INVALID_VALUE)
        }
        _ => false,
    }
}

fn is_optional(function: Function, name: u64) -> bool {
    match function {
        // Each has a block of numbers, into which later versions of OpenCL add.
        Function::clGetPlatformInfo if (0x0900..0x0A00).contains(&name) => true,
        Function::clGetDeviceInfo if (0x1000..0x1080).contains(&name) => true,
        // These give the same error for a bad input.
        Function::clGetKernelSubGroupInfo
        | Function::clGetKernelSubGroupInfoKHR
        | Function::clGetGLContextInfoKHR => false,
        _ => name >= FIRST_OF_EXTENSIONS,
    }
}

/// Whether it is a `clGet…Info`.
pub(crate) fn is_query(function: Function) -> bool {
    let params = function.param_names();
    params.contains(&Param::param_name) && params.contains(&Param::param_value_size_ret)
}
