//! Making and building programs, and making their kernels.

use std::sync::atomic::Ordering::Relaxed;

use clmux_check_rules::Rule;
use clmux_kit::args::{Args, CreateProgramWithBinary, CreateProgramWithSource};
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{BuildOf, Device, Driver, Function, Kind, Outcome, Program, Value, names};

use super::context::RuleContext;
use crate::model::Tracked;
use crate::report::Finding;

/// A list of kernels is cut after this many.
const MOST_NAMES: usize = 20;

pub(super) fn check_source(
    cx: &mut RuleContext<'_>,
    args: CreateProgramWithSource<'_>,
) -> Option<()> {
    let strings = cx.required("strings", args.strings)?;
    let (index, bad) =
        strings.iter().enumerate().find(|(_, text)| text.address().read(0, 1).is_none())?;
    cx.unreadable(&format!("strings[{index}]"), bad.address().address());
    None
}

pub(super) fn check_binaries(
    cx: &mut RuleContext<'_>,
    args: CreateProgramWithBinary<'_>,
) -> Option<()> {
    let (lengths, binaries) =
        (cx.required("lengths", args.lengths)?, cx.required("binaries", args.binaries)?);
    for (index, (length, binary)) in lengths.into_iter().zip(binaries).enumerate() {
        if length == 0 {
            cx.flag(Rule::InvalidValue, format!("lengths[{index}] is 0"));
        } else if binary.read(length - 1, 1).is_none() {
            cx.unreadable(&format!("binaries[{index}]"), binary.address());
        }
    }
    None
}

pub(super) fn check_build(cx: &mut RuleContext<'_>) -> Option<()> {
    let program = cx.first(Kind::Program)?;
    let kernels = program.data.program()?.kernels.load(Relaxed);
    if kernels > 0 {
        cx.flag(Rule::ProgramInUse, format!("{program} still has {}", counted(kernels, "kernel")))
            .about(&program);
    }
    if let Args::CompileProgram(args) = cx.call.args()
        && args.num_input_headers > 0
    {
        cx.required("header_include_names", args.header_include_names);
    }
    None
}

/// Asks the driver why it has refused a call about a program.
pub(super) fn explain(cx: &mut RuleContext<'_>, outcome: &Outcome) -> Option<()> {
    let (call, status) = (cx.call, outcome.status);
    let driver = call.driver();
    let program = match call.function() {
        Function::clLinkProgram if !outcome.handle().is_null() => {
            cx.model.get(outcome.handle().cast::<Program>())
        }
        Function::clEnqueueNDRangeKernel | Function::clEnqueueTask => {
            cx.first(Kind::Kernel)?.parent.clone()
        }
        // The build's callback may have released it.
        _ => cx.first(Kind::Program).filter(|program| program.references() > 0),
    };
    let finding = match (status, call.args()) {
        (CL_INVALID_BINARY, _) => cx.flag(
            Rule::InvalidBinary,
            "the driver does not accept the binary, which may be another device's or version's",
        ),
        (CL_COMPILER_NOT_AVAILABLE | CL_LINKER_NOT_AVAILABLE, _) => {
            cx.flag(Rule::Unsupported, format!("the device says {}", names::status(status)))
        }
        (CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS, _) => {
            let Value::Text(options) = call.value("options", None)? else { return None };
            cx.flag(
                Rule::BuildOptions,
                format!("the driver refuses the options {:?}", options.read()?.to_string_lossy()),
            )
        }
        (CL_LINK_PROGRAM_FAILURE, _) => cx.flag(Rule::BuildFailed, "the programs do not link"),
        (CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE, _) => {
            cx.flag(Rule::BuildFailed, format!("{} does not compile", cx.first(Kind::Program)?))
        }
        (CL_INVALID_KERNEL_NAME, Args::CreateKernel(args)) => {
            let (name, program) = (args.kernel_name.read()?, program?);
            let message = format!(
                "{program} has no kernel {:?}; it has {}",
                name.to_string_lossy(),
                kernel_names(driver, args.program)
            );
            cx.flag(Rule::KernelName, message).about(&program);
            return Some(());
        }
        (CL_INVALID_VALUE, Args::CreateKernelsInProgram(args)) => {
            let count = driver
                .info::<usize>(args.program, CL_PROGRAM_NUM_KERNELS)
                .ok()
                .filter(|&count| count > args.num_kernels as usize)?;
            cx.flag(
                Rule::QuerySize,
                format!(
                    "num_kernels is {}, but {} has {count} kernels",
                    args.num_kernels, program?
                ),
            );
            return Some(());
        }
        (CL_INVALID_PROGRAM_EXECUTABLE, _) => {
            let program = program.as_ref()?;
            let (name, state) =
                states(cx, program).into_iter().find(|state| state.1 != "has been built")?;
            cx.flag(Rule::NotBuilt, format!("{program} {state} for {name:?}"))
        }
        (CL_INVALID_OPERATION, Args::BuildProgram(_) | Args::CompileProgram(_)) => {
            let program = program.as_ref()?;
            if states(cx, program).iter().any(|state| state.1 == "is still being built") {
                cx.flag(Rule::ProgramInUse, format!("{program} is still being built"))
            } else {
                let has_source = matches!(
                    program.function,
                    Function::clCreateProgramWithSource | Function::clCreateProgramWithIL
                );
                (!has_source).then(|| {
                    cx.flag(
                        Rule::InvalidValue,
                        format!(
                            "{program} comes from {}, and has no source to compile",
                            program.function.name()
                        ),
                    )
                })?
            }
        }
        (CL_INVALID_OPERATION, Args::LinkProgram(_)) => {
            let mut inputs = cx
                .given
                .iter()
                .filter_map(|given| given.object.clone())
                .filter(|it| it.kind == Kind::Program);
            let input = inputs.find(|input| {
                states(cx, input).iter().all(|state| state.1 != "has only been compiled")
            })?;
            cx.flag(Rule::NotBuilt, format!("{input} is neither a compiled object nor a library"))
                .about(&input);
            return Some(());
        }
        _ => return None,
    };
    if let Some(program) = program {
        add_log(driver, finding.about(&program), program.handle.cast());
    }
    Some(())
}

/// For each device that matters, its name and how far the program has got on it.
fn states(cx: &RuleContext<'_>, program: &Tracked) -> Vec<(String, &'static str)> {
    let (driver, handle) = (cx.call.driver(), program.handle.cast::<Program>());
    let of_queue =
        cx.first(Kind::Queue).and_then(|queue| Some(vec![queue.data.queue()?.device.device]));
    let devices = of_queue.unwrap_or_else(|| devices_of(driver, handle));
    let state = |device| match driver.info::<i32>(BuildOf(handle, device), CL_PROGRAM_BUILD_STATUS)
    {
        Ok(CL_BUILD_ERROR) => "has failed to build",
        Ok(CL_BUILD_IN_PROGRESS) => "is still being built",
        Ok(CL_BUILD_SUCCESS) => {
            match driver.info::<u32>(BuildOf(handle, device), CL_PROGRAM_BINARY_TYPE) {
                Ok(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT | CL_PROGRAM_BINARY_TYPE_LIBRARY) => {
                    "has only been compiled"
                }
                _ => "has been built",
            }
        }
        _ => "has not been built",
    };
    devices
        .into_iter()
        .map(|device| (driver.info_text(device, CL_DEVICE_NAME).unwrap_or_default(), state(device)))
        .collect()
}

fn devices_of(driver: Driver, program: Program) -> Vec<Device> {
    driver.info_list(program, CL_PROGRAM_DEVICES).unwrap_or_default()
}

fn add_log(driver: Driver, finding: &mut Finding, program: Program) -> Option<()> {
    let log_on = |device| {
        Some((device, driver.info_text(BuildOf(program, device), CL_PROGRAM_BUILD_LOG).ok()?))
    };
    let (device, log) = devices_of(driver, program)
        .into_iter()
        .filter_map(log_on)
        .find(|(_, log)| !log.trim().is_empty())?;
    finding.log(format!("build log for {}:", driver.info_text(device, CL_DEVICE_NAME).ok()?), log);
    Some(())
}

fn kernel_names(driver: Driver, program: Program) -> String {
    let list = driver.info_text(program, CL_PROGRAM_KERNEL_NAMES).unwrap_or_default();
    let names = Vec::from_iter(list.split(';').filter(|name| !name.is_empty()));
    match names.len() {
        0 => "none".into(),
        1..=MOST_NAMES => names.join(", "),
        count => format!("{} and {} more", names[..MOST_NAMES].join(", "), count - MOST_NAMES),
    }
}
