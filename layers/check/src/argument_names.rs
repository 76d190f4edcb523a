//! Learning the names and types of kernels' arguments.
//!
//! NVIDIA and PoCL give them only under `-cl-kernel-arg-info`. The program's own build never gets
//! that option, which would show in its log, its binaries and its queries. The layer builds a copy
//! instead, while the headers are as they were, and releases it before the program's call returns.

use std::ffi::CString;
use std::sync::Arc;

use clmux_check_rules::Note;
use clmux_kit::args::{Args, BuildProgram};
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Callback, Driver, Outcome, Program};

use crate::model::{Build, Descriptions, Family, Model, Parameter, Tracked};
use crate::report::Reporter;

/// Without `-w`, a driver that prints warnings would print each twice.
const OPTIONS: &[u8] = b"-cl-kernel-arg-info -w ";

/// Makes the program's `clBuildProgram` or `clCompileProgram` as it is, and takes note of it.
pub(crate) fn build(call: &Call, model: &Model, reporter: &Reporter) -> Outcome {
    let (handle, options) = match call.args() {
        Args::BuildProgram(args) => (args.program, args.options),
        Args::CompileProgram(args) => (args.program, args.options),
        _ => return call.forward(),
    };
    let Some(object) = model.get(handle) else { return call.forward() };
    let Some(program) = object.data.program() else { return call.forward() };

    // The build's callback may already make kernels.
    let build = Arc::new(Build::new(options.read().unwrap_or_default()));
    let earlier = std::mem::replace(&mut *program.build.lock(), build.clone());
    let outcome = call.forward();
    if matches!(outcome.status, CL_INVALID_OPERATION | CL_INVALID_VALUE | CL_INVALID_DEVICE) {
        *program.build.lock() = earlier;
    }

    // A program that gives a callback does not expect to wait for a build.
    let source = program.source.lock().clone();
    if let (Some(args), Some(source)) = (call.get::<BuildProgram<'_>>(), source)
        && args.pfn_notify.is_null()
        && !outcome.failed()
    {
        match describe(call.driver(), &object, &source, &build, args) {
            Some(descriptions) => _ = build.descriptions.set(descriptions),
            None => reporter.note(Note::NoArgumentNames),
        }
    }
    outcome
}

fn describe(
    driver: Driver,
    program: &Tracked,
    source: &[u8],
    build: &Build,
    args: BuildProgram<'_>,
) -> Option<Descriptions> {
    let own = kernels_of(driver, args.program)?;
    if own
        .values()
        .all(|parameters| parameters.is_empty() || parameters.iter().any(Option::is_some))
    {
        return Some(own);
    }
    let context = program.parent.as_ref()?;
    let has_empty_kernel = own.values().any(Vec::is_empty);
    for device in &context.data.context()?.devices {
        // With the option, NVIDIA's driver 580 fails on a kernel that has no arguments.
        if device.version < [1, 2] || device.family == Family::Nvidia && has_empty_kernel {
            return None;
        }
    }
    let options = CString::new([OPTIONS, build.options.to_bytes()].concat()).ok()?;
    let copy = driver.program_from(context.handle.cast(), source).ok()?;
    let built = driver.call(BuildProgram {
        program: *copy,
        options: options.as_c_str().into(),
        pfn_notify: Callback::NULL,
        user_data: Address::NULL,
        ..args
    });
    built.result().ok()?;
    kernels_of(driver, *copy)
}

fn kernels_of(driver: Driver, program: Program) -> Option<Descriptions> {
    let mut descriptions = Descriptions::default();
    for kernel in driver.kernels_in(program).ok()? {
        let name = driver.info_text(*kernel, CL_KERNEL_FUNCTION_NAME).ok()?;
        descriptions.insert(name, Parameter::all_of(driver, *kernel)?);
    }
    Some(descriptions)
}
