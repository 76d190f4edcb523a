//! Having the compiler describe each kernel's arguments, without the program's noticing.
//!
//! Builds from source get `-cl-kernel-arg-info`. The few queries that would show it are answered by
//! a second build with the program's own options, which is made only if one of them is asked.
//!
//! The option can break a build: with it, NVIDIA's driver 580 fails on a kernel that has no
//! arguments. So a build that fails is made again without it.

use std::ffi::CString;
use std::sync::Arc;

use clmux_kit::args::{Args, BuildProgram, CreateKernel, CreateProgramWithSource, GetProgramInfo};
use clmux_kit::cl::*;
use clmux_kit::{
    Address, ArgOf, BuildOf, Call, Callback, Device, Driver, Function, In, Kernel, Outcome,
    Program, Retained, Text,
};

use crate::model::{Build, Model, Tracked};
use crate::report::Reporter;

const OPTION: &str = "-cl-kernel-arg-info";

/// For `clBuildProgram` and `clCompileProgram`. `None` leaves the call to the driver, as it is.
pub(crate) fn build(call: &Call, model: &Model, reporter: &Reporter) -> Option<Outcome> {
    let object = model.get(call.first::<Program>()?)?;
    let program = object.data.program()?;
    let (given, args) = match call.args() {
        Args::BuildProgram(args) => (args.options, Some(args)),
        Args::CompileProgram(args) => (args.options, None),
        _ => return None,
    };
    let mut build = Build::new(if given.is_null() { None } else { Some(given.read()?) });
    let knows_option = object
        .parent
        .as_ref()?
        .data
        .context()?
        .devices
        .iter()
        .all(|device| device.version >= [1, 2]);
    let is_source = object.function == Function::clCreateProgramWithSource;
    // A second attempt would run the program's callback twice.
    let args = args.filter(|args| {
        is_source && knows_option && !build.has_option(OPTION) && args.pfn_notify.is_null()
    });
    build.is_altered = args.is_some();
    // At the end, an option that lacks its value would take it for that.
    let own = build.options.as_deref().unwrap_or_default().to_bytes();
    let options =
        CString::new([OPTION.as_bytes(), if own.is_empty() { b"" } else { b" " }, own].concat())
            .ok()?;
    let plain = Build::new(build.options.clone());

    // The build's callback may already ask about it. An old one is dropped outside the lock.
    let replace = |build: Arc<Build>| std::mem::replace(&mut *program.build.lock(), build);
    let earlier = replace(build.into());
    let altered = args
        .map(|args| call.forward_with(BuildProgram { options: options.as_c_str().into(), ..args }));
    let outcome = match altered {
        Some(failure) if failure.failed() => {
            replace(plain.into());
            let outcome = call.forward();
            if !outcome.failed() {
                reporter.remark("the driver cannot build a program with its arguments' names, so findings lack them");
            }
            outcome
        }
        altered => altered.unwrap_or_else(|| call.forward()),
    };
    if matches!(outcome.status, CL_INVALID_OPERATION | CL_INVALID_VALUE | CL_INVALID_DEVICE) {
        replace(earlier);
    }
    Some(outcome)
}

/// `None` leaves the query to the driver.
pub(crate) fn answer_query(call: &Call, model: &Model) -> Option<Outcome> {
    let altered =
        |program: &Tracked| Some(program.data.program()?.build()).filter(|build| build.is_altered);
    let driver = call.driver();
    match call.args() {
        Args::GetProgramBuildInfo(args) if args.param_name == CL_PROGRAM_BUILD_OPTIONS => {
            altered(&model.get(args.program)?)?;
            let answer = call.whole_answer().ok()?;
            let rest = answer.strip_prefix(OPTION.as_bytes())?;
            Some(call.answer(rest.strip_prefix(b" ").unwrap_or(rest)))
        }
        Args::GetProgramInfo(args)
            if matches!(args.param_name, CL_PROGRAM_BINARY_SIZES | CL_PROGRAM_BINARIES) =>
        {
            let program = model.get(args.program)?;
            let unaltered = unaltered(driver, &program, &*altered(&program)?)?;
            Some(call.forward_with(GetProgramInfo { program: **unaltered, ..args }))
        }
        Args::GetKernelArgInfo(args) => {
            let kernel = model.get(args.kernel)?;
            let program = kernel.parent.as_ref()?;
            let build = altered(program).filter(|_| {
                kernel
                    .data
                    .kernel()
                    .is_some_and(|it| it.signature.parameters.len() > args.arg_index as usize)
            })?;
            let known = build.argument_queries.lock().get(&args.param_name).copied();
            let status = known.or_else(|| {
                let (program, name) = (
                    unaltered(driver, program, &build)?,
                    CString::new(kernel.label.as_deref()?).ok()?,
                );
                let made = driver
                    .call(CreateKernel { program: **program, kernel_name: name.as_c_str().into() });
                let kernel = driver.adopt(made.object::<Kernel>().ok()?);
                Some(
                    driver
                        .info_list::<u8>(ArgOf(*kernel, args.arg_index), args.param_name)
                        .err()
                        .unwrap_or(CL_SUCCESS),
                )
            })?;
            build.argument_queries.lock().insert(args.param_name, status);
            (status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE).then_some(Outcome::status(status))
        }
        _ => None,
    }
}

fn unaltered(driver: Driver, object: &Tracked, build: &Build) -> Option<Arc<Retained<Program>>> {
    if let Some(known) = build.unaltered.lock().clone() {
        return Some(known);
    }
    let original = object.handle.cast::<Program>();
    let mut devices = driver.info_list::<Device>(original, CL_PROGRAM_DEVICES).ok()?;
    devices.retain(|&device| {
        driver.info(BuildOf(original, device), CL_PROGRAM_BUILD_STATUS) == Ok(CL_BUILD_SUCCESS)
    });
    let source =
        driver.info_list::<u8>(original, CL_PROGRAM_SOURCE).ok().filter(|_| !devices.is_empty())?;
    let made = driver.call(CreateProgramWithSource {
        context: object.parent.as_ref()?.handle.cast(),
        count: 1,
        strings: (&Text::from(std::ffi::CStr::from_bytes_until_nul(&source).ok()?)).into(),
        lengths: In::NULL,
    });
    let program = Arc::new(driver.adopt(made.object::<Program>().ok()?));
    let built = driver.call(BuildProgram {
        program: **program,
        num_devices: devices.len() as u32,
        device_list: devices[..].into(),
        options: build.options.as_deref().map_or(Text::NULL, Into::into),
        pfn_notify: Callback::NULL,
        user_data: Address::NULL,
    });
    built.result().ok()?;
    // Nothing would release the copy of a program that has been released.
    if object.references() > 0 {
        let _another_threads = build.unaltered.lock().replace(program.clone());
    }
    Some(program)
}
