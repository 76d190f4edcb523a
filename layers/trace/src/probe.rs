//! Telling a question whose answer is no from a failure.

use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Outcome, Param};

/// The queries of extensions are numbered from here on.
const FIRST_OF_EXTENSIONS: u64 = 0x2000;

/// Whether a call that failed has only asked for something that a driver need not have.
pub(crate) fn is_probe(call: &Call, outcome: &Outcome) -> bool {
    let function = call.function();
    match outcome.status {
        CL_DEVICE_NOT_FOUND => function == Function::clGetDeviceIDs,
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE => true,
        CL_INVALID_VALUE if is_query(function) => {
            let is_optional =
                matches!(function, Function::clGetPlatformInfo | Function::clGetDeviceInfo)
                    || call.number(Param::param_name) >= Some(FIRST_OF_EXTENSIONS);
            // Too little room for an answer gets the same error.
            is_optional && call.answer_size() == Err(CL_INVALID_VALUE)
        }
        _ => false,
    }
}

/// Whether it is a `clGet…Info`.
pub(crate) fn is_query(function: Function) -> bool {
    let params = function.param_names();
    params.contains(&Param::param_name) && params.contains(&Param::param_value_size_ret)
}
