//! Why the driver has refused to build a program, or to make or run its kernels.

use clmux_check_rules::Rule;
use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{BuildOf, Device, Driver, Function, Kind, Outcome, Param, Program, Value, names};

use crate::model::Tracked;
use crate::report::Finding;
use crate::spec::context::{RuleContext, finding_about};

/// A list of kernels is cut after this many.
const MOST_NAMES: usize = 20;

const STANDARD_OPTIONS: [&str; 24] = [
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-std=CL1.1",
    "-cl-std=CL1.2",
    "-cl-std=CL2.0",
    "-cl-std=CL3.0",
    "-cl-std=CL3.1",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-create-library",
    "-enable-link-options",
    "-g",
    "-w",
    "-Werror",
];

/// How far a program has got on one device.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    NotBuilt,
    Building,
    Failed,
    Compiled,
    Built,
}

impl Progress {
    fn of(driver: Driver, build: BuildOf) -> Option<Self> {
        // A compiled binary that has only been loaded has no status.
        let is_compiled = matches!(
            driver.info::<u32>(build, CL_PROGRAM_BINARY_TYPE),
            Ok(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT | CL_PROGRAM_BINARY_TYPE_LIBRARY)
        );
        Some(match driver.info::<i32>(build, CL_PROGRAM_BUILD_STATUS).ok()? {
            CL_BUILD_ERROR => Self::Failed,
            CL_BUILD_IN_PROGRESS => Self::Building,
            _ if is_compiled => Self::Compiled,
            CL_BUILD_SUCCESS => Self::Built,
            _ => Self::NotBuilt,
        })
    }

    fn words(self) -> &'static str {
        match self {
            Self::NotBuilt => "has not been built",
            Self::Building => "is still being built",
            Self::Failed => "has failed to build",
            Self::Compiled => "has only been compiled",
            Self::Built => "has been built",
        }
    }
}

pub(super) fn explain(cx: &RuleContext<'_>, outcome: &Outcome) -> Option<Finding> {
    let driver = cx.call.driver();
    let program = match cx.call.function() {
        Function::clLinkProgram if !outcome.handle().is_null() => {
            cx.model.get(outcome.handle().cast::<Program>())
        }
        Function::clEnqueueNDRangeKernel | Function::clEnqueueTask => {
            cx.first(Kind::Kernel)?.parent.clone()
        }
        // The build's callback may have released it.
        _ => cx.first(Kind::Program).filter(|program| program.references() > 0),
    };
    match (outcome.status, cx.call.args()) {
        (CL_INVALID_KERNEL_NAME, Args::CreateKernel(args)) => {
            let (name, program) = (args.kernel_name.read()?, program?);
            let name = name.to_string_lossy();
            let all = driver.info_text(args.program, CL_PROGRAM_KERNEL_NAMES).unwrap_or_default();
            if all.split(';').any(|other| other == name && !other.is_empty()) {
                return None;
            }
            let message = format!("{program} has no kernel {name:?}; it has {}", listed(&all));
            Some(finding_about(&program, Rule::KernelName, message))
        }
        (CL_INVALID_VALUE, Args::CreateKernelsInProgram(args)) => {
            let count = driver.info::<usize>(args.program, CL_PROGRAM_NUM_KERNELS).ok()?;
            let room = args.num_kernels as usize;
            if count <= room {
                return None;
            }
            let message = format!("num_kernels is {room}, but {} has {count} kernels", program?);
            Some(Finding::new(Rule::QuerySize, message))
        }
        (CL_INVALID_OPERATION, Args::LinkProgram(_)) => {
            let input =
                cx.all(Kind::Program).find(|it| !is_anywhere(cx, it, Progress::Compiled))?;
            let message = format!("{input} is neither a compiled object nor a library");
            Some(finding_about(input, Rule::NotBuilt, message))
        }
        _ => {
            let mut finding = explain_build(cx, outcome.status, program.as_ref())?;
            if let Some(program) = program {
                finding.about(&program);
                if let Some((device, log)) = first_log(driver, program.handle.cast()) {
                    finding.log(format!("build log for {device}:"), log);
                }
            }
            Some(finding)
        }
    }
}

/// The refusals of which the compiler's log may say more.
fn explain_build(
    cx: &RuleContext<'_>,
    status: cl_int,
    program: Option<&Tracked>,
) -> Option<Finding> {
    let (rule, message) = match (status, cx.call.function()) {
        (CL_INVALID_BINARY, _) => (
            Rule::InvalidBinary,
            "the driver does not accept the binary, which may be another device's or version's"
                .into(),
        ),
        (CL_COMPILER_NOT_AVAILABLE | CL_LINKER_NOT_AVAILABLE, _) => {
            (Rule::Unsupported, format!("the device says {}", names::status(status)))
        }
        (CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS, _) => {
            let Value::Text(options) = cx.call.value(Param::options, None)? else { return None };
            let options = options.read()?.to_string_lossy().into_owned();
            let rule = if are_standard(&options) { Rule::CallRefused } else { Rule::BuildOptions };
            (rule, format!("the driver refuses the options {options:?}"))
        }
        (CL_LINK_PROGRAM_FAILURE, _) => (Rule::BuildFailed, "the programs do not link".into()),
        (CL_BUILD_PROGRAM_FAILURE, _)
            if program.is_some_and(|it| it.function == Function::clCreateProgramWithBinary) =>
        {
            (
                Rule::InvalidBinary,
                "the driver cannot build the binary, which may be another device's or version's"
                    .into(),
            )
        }
        (CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE, _) => {
            (Rule::BuildFailed, format!("{} does not compile", cx.first(Kind::Program)?))
        }
        (CL_INVALID_PROGRAM_EXECUTABLE, _) => {
            let program = program?;
            if is_anywhere(cx, program, Progress::Built) {
                return None;
            }
            let (device, progress) = progress(cx, program).next()?;
            let name = cx.call.driver().info_text(device, CL_DEVICE_NAME).unwrap_or_default();
            (Rule::NotBuilt, format!("{program} {} for {name:?}", progress.words()))
        }
        (CL_INVALID_OPERATION, Function::clBuildProgram | Function::clCompileProgram) => {
            let program = program?;
            let lacks_source = match program.function {
                Function::clCreateProgramWithBinary => {
                    cx.call.function() == Function::clCompileProgram
                }
                Function::clLinkProgram | Function::clCreateProgramWithBuiltInKernels => true,
                _ => false,
            };
            if is_anywhere(cx, program, Progress::Building) {
                (Rule::ProgramInUse, format!("{program} is still being built"))
            } else if lacks_source {
                let origin = program.function.name();
                (
                    Rule::InvalidValue,
                    format!("{program} comes from {origin}, and has no source to compile"),
                )
            } else {
                return None;
            }
        }
        _ => return None,
    };
    Some(Finding::new(rule, message))
}

/// On each device that matters: the queue's, or else all of the program's.
fn progress(cx: &RuleContext<'_>, program: &Tracked) -> impl Iterator<Item = (Device, Progress)> {
    let (driver, program) = (cx.call.driver(), program.handle.cast::<Program>());
    let devices = match cx.first(Kind::Queue).as_ref().and_then(|queue| queue.data.queue()) {
        Some(queue) => vec![queue.device.device],
        None => devices_of(driver, program),
    };
    devices
        .into_iter()
        .filter_map(move |device| Some((device, Progress::of(driver, BuildOf(program, device))?)))
}

fn is_anywhere(cx: &RuleContext<'_>, program: &Tracked, wanted: Progress) -> bool {
    progress(cx, program).any(|(_, progress)| progress == wanted)
}

fn devices_of(driver: Driver, program: Program) -> Vec<Device> {
    driver.info_list(program, CL_PROGRAM_DEVICES).unwrap_or_default()
}

/// The first log that says anything, after the name of its device.
fn first_log(driver: Driver, program: Program) -> Option<(String, String)> {
    for device in devices_of(driver, program) {
        if let Ok(log) = driver.info_text(BuildOf(program, device), CL_PROGRAM_BUILD_LOG)
            && !log.trim().is_empty()
        {
            return Some((driver.info_text(device, CL_DEVICE_NAME).ok()?, log));
        }
    }
    None
}

/// Whether each option is one of the specification's, some of which drivers refuse all the same.
fn are_standard(options: &str) -> bool {
    let mut is_quoted = false;
    let ends_word = |it: char| {
        is_quoted ^= it == '"';
        it.is_whitespace() && !is_quoted
    };
    let words = options.split(ends_word).filter(|word| !word.is_empty());
    let mut words = words.map(|word| word.trim_matches(['"', '\'']));
    while let Some(word) = words.next() {
        let is_standard = match word {
            "-D" | "-I" => words.next().is_some(),
            _ => {
                word.starts_with("-D") || word.starts_with("-I") || STANDARD_OPTIONS.contains(&word)
            }
        };
        if !is_standard {
            return false;
        }
    }
    true
}

fn listed(list: &str) -> String {
    let names = Vec::from_iter(list.split(';').filter(|name| !name.is_empty()));
    match names.len() {
        0 => "none".into(),
        1..=MOST_NAMES => names.join(", "),
        count => format!("{} and {} more", names[..MOST_NAMES].join(", "), count - MOST_NAMES),
    }
}
