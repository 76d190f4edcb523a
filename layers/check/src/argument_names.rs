//! Learning the names and types of kernels' arguments.
//!
//! NVIDIA and PoCL give them only under `-cl-kernel-arg-info`. The program's own build never gets
//! that option, which would show in its log, its binaries and its queries. The layer builds a copy
//! instead, while the headers are as they were, and releases it before the program's call returns.

use std::ffi::CString;

use clmux_check_rules::Note;
use clmux_kit::args::BuildProgram;
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Callback, Driver, Program};
use clmux_state::{Build, Descriptions, Parameter, Source};

use crate::model::{Model, Tracked};
use crate::report::Reporter;

/// Comes after a `clBuildProgram` that has succeeded.
pub(crate) fn learn(call: &Call, model: &Model, reporter: &Reporter) {
    // A program that gives a callback does not expect to wait for a build.
    if let Some(args) = call.get::<BuildProgram<'_>>().filter(|args| args.pfn_notify.is_null())
        && let Some(object) = model.get(args.program)
        && let Some(program) = object.data.program()
        && let Some(Source::Text(source)) = program.source()
        && program.build().descriptions.get().is_none()
    {
        let build = program.build();
        match describe(call.driver(), &object, &source, &build, args) {
            Some(descriptions) => _ = build.descriptions.set(descriptions),
            None => reporter.note(Note::NoArgumentNames),
        }
    }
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
        if device.version < [1, 2]
            || has_empty_kernel && device.quirks.cannot_describe_empty_kernels
        {
            return None;
        }
    }
    let options = CString::new([Build::DESCRIBING, build.options.to_bytes()].concat()).ok()?;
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
