//! The calls that make, build, query and release programs.

use std::ffi::CStr;

use clmux_kit::args::{Args, BuildProgram, CompileProgram, CreateProgramWithSource};
use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Gives, In, Kind, Outcome, Program, Setup, Text, loader};

use super::kernels::Kernels;
use super::options::{Build, BuildOptions};

pub(crate) struct Programs {
    options: Option<BuildOptions>,
    kernels: Option<Kernels>,
}

impl Programs {
    /// It is `None` if neither control is on.
    pub(crate) fn new(
        setup: &mut Setup,
        options: Option<BuildOptions>,
        kernels: Option<Kernels>,
    ) -> Option<Self> {
        use Function::*;
        if options.is_none() && kernels.is_none() {
            return None;
        }
        setup.intercept(Function::all().filter(|&function| makes_program(function)));
        setup.intercept([clBuildProgram, clCompileProgram]);
        setup.intercept(options.as_ref().map(|_| clGetProgramBuildInfo));
        setup.before([clReleaseProgram]);
        Some(Self { options, kernels })
    }

    /// A program that a kernel keeps alive can still be queried, so its count is the driver's.
    pub(crate) fn before(&self, call: &Call) {
        if let Args::ReleaseProgram(args) = call.args()
            && call.driver().info(args.program, CL_PROGRAM_REFERENCE_COUNT) == Ok(1_u32)
        {
            self.forget(args.program);
        }
    }

    pub(crate) fn intercept(&self, call: &Call) -> Option<Outcome> {
        match call.args() {
            Args::BuildProgram(args) => self.build(call, args.options, |options| {
                call.forward_with(BuildProgram { options: options.into(), ..args })
            }),
            Args::CompileProgram(args) => self.build(call, args.options, |options| {
                call.forward_with(CompileProgram { options: options.into(), ..args })
            }),
            Args::GetProgramBuildInfo(args) if args.param_name == CL_PROGRAM_BUILD_OPTIONS => {
                self.options.as_ref()?.answer(call, args.program, args.device)
            }
            _ => makes_program(call.function()).then(|| self.create(call)),
        }
    }

    fn create(&self, call: &Call) -> Outcome {
        let kernels = self.kernels.as_ref();
        let (mut saved, mut outcome) = (None, None);
        match call.args() {
            Args::CreateProgramWithSource(args) => {
                saved = kernels.and_then(|kernels| kernels.save_source(&args.source()?));
                if let Some(edited) = saved.as_ref().and_then(|saved| saved.edited.as_deref()) {
                    let text = Text::from(edited);
                    let (count, strings, lengths) = (1, In::from(&text), In::NULL);
                    let args = CreateProgramWithSource { count, strings, lengths, ..args };
                    outcome = Some(call.forward_with(args));
                }
            }
            Args::CreateProgramWithIL(args) => {
                saved = kernels.and_then(|kernels| kernels.save_il(&args.il.to_vec()?));
            }
            Args::CreateProgramWithILKHR(args) => {
                saved = kernels.and_then(|kernels| kernels.save_il(&args.il.to_vec()?));
            }
            Args::CreateProgramWithBinary(_) => loader::inform(
                "a program is made from a binary, as from a cache, which edits and most build options do not reach",
            ),
            _ => {}
        }
        let outcome = outcome.unwrap_or_else(|| call.forward());
        let program = outcome.handle().cast::<Program>();
        // An earlier program may have had this address, and ended with its last kernel.
        self.forget(program);
        if let (Some(kernels), Some(saved), false) = (kernels, saved, program.is_null()) {
            kernels.remember(program, saved);
        }
        outcome
    }

    fn build(
        &self,
        call: &Call,
        given: Text<'_>,
        forward_with: impl Fn(&CStr) -> Outcome,
    ) -> Option<Outcome> {
        let program = call.first::<Program>()?;
        let given = if given.is_null() { Default::default() } else { given.read()? };
        // Before the driver's turn, since a compiler that crashes is a reason to want them.
        let save = |options: &CStr| {
            self.kernels.as_ref().inspect(|kernels| kernels.save_options(program, options));
        };
        let Some(options) = &self.options else {
            save(&given);
            return None;
        };
        Some(options.build(Build::of(call, program, given), |options| {
            save(options);
            forward_with(options)
        }))
    }

    fn forget(&self, program: Program) {
        self.options.as_ref().inspect(|options| options.forget(program));
        self.kernels.as_ref().inspect(|kernels| kernels.forget(program));
    }
}

fn makes_program(function: Function) -> bool {
    function.gives() == Gives::Object(Kind::Program)
}
