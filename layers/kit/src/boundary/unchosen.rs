//! Finding the hooks that a layer implements and has forgotten to choose calls for.
//!
//! Rust cannot ask whether a trait's method is overridden. So such a hook is tried once, with a call
//! that leads nowhere, and a default hook leaves a mark on that call.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clmux_dispatch::types::*;

use crate::api::signature::Words;
use crate::call::{Call, Stage};
use crate::driver::Target;
use crate::driver::outcome::Outcome;
use crate::driver::thread::Thread;
use crate::generated::functions::Function;
use crate::layer::{Layer, hook};
use crate::report::output::complain;

/// `named` has the bit of each [`Setup`](crate::Setup) method that the layer has called.
pub(super) fn complain_of_unchosen(layer: &dyn Layer, named: u8) {
    let check = |name: &str, bits: u8, hook: &dyn Fn(&Call)| {
        if named & bits == 0 && is_implemented(hook) {
            complain(&format!(
                "`Layer::{name}` is implemented, but `start` chose no calls for it with `Setup::{name}`"
            ));
        }
    };
    check("before", hook::BEFORE, &|call| _ = layer.before(call));
    check("intercept", hook::INTERCEPT, &|call| _ = layer.intercept(call));
    check("after", hook::LATE, &|call| layer.after(call, &Outcome::status(CL_SUCCESS)));
}

fn is_implemented(hook: &dyn Fn(&Call)) -> bool {
    extern "system-unwind" fn succeed() -> cl_int {
        CL_SUCCESS
    }
    // SAFETY: `succeed` has the signature of this function, which takes no argument.
    let call = unsafe {
        let target = Target::fetched(Function::clUnloadCompiler, succeed as *mut c_void);
        Call::new(Thread::current(), target, &Words::default(), 0, false)
    };
    call.stage.set(Stage::Trial);
    _ = catch_unwind(AssertUnwindSafe(|| hook(&call)));
    call.stage.get() == Stage::Trial
}
