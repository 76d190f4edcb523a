//! Making and building programs.

use clmux_check_rules::Rule;
use clmux_kit::Program;
use clmux_kit::args::{CompileProgram, CreateProgramWithBinary, CreateProgramWithSource};
use clmux_kit::text::counted;

use crate::spec::context::RuleContext;
use crate::spec::stop::{Stop, Unknown};

pub(in crate::spec) fn check_source(
    cx: &mut RuleContext<'_>,
    args: CreateProgramWithSource<'_>,
) -> Result<(), Stop> {
    for (index, text) in cx.required("strings", args.strings)?.into_iter().enumerate() {
        if text.read(0, 1).is_none() {
            cx.unreadable(&format!("strings[{index}]"), text.address());
            return Err(Stop::Broken);
        }
    }
    Ok(())
}

pub(in crate::spec) fn check_binaries(
    cx: &mut RuleContext<'_>,
    args: CreateProgramWithBinary<'_>,
) -> Result<(), Stop> {
    let (lengths, binaries) =
        (cx.required("lengths", args.lengths)?, cx.required("binaries", args.binaries)?);
    for (index, (length, binary)) in lengths.into_iter().zip(binaries).enumerate() {
        if length == 0 {
            cx.flag(Rule::InvalidValue, format!("lengths[{index}] is 0"));
        } else if binary.read(length - 1, 1).is_none() {
            cx.unreadable(&format!("binaries[{index}]"), binary.address());
        }
    }
    Ok(())
}

pub(in crate::spec) fn check_build(
    cx: &mut RuleContext<'_>,
    program: Program,
) -> Result<(), Unknown> {
    let program = cx.object(program).ok_or(Unknown)?;
    let kernels = program.data.program().ok_or(Unknown)?.kernels();
    if kernels > 0 {
        let message = format!("{program} still has {}", counted(kernels, "kernel"));
        cx.flag(Rule::ProgramInUse, message).about(&program);
    }
    Ok(())
}

pub(in crate::spec) fn check_compile(
    cx: &mut RuleContext<'_>,
    args: CompileProgram<'_>,
) -> Result<(), Stop> {
    check_build(cx, args.program)?;
    if args.num_input_headers > 0 {
        cx.required("header_include_names", args.header_include_names)?;
    }
    Ok(())
}
