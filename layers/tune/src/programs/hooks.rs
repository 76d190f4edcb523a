//! The calls that make, build and query programs.

use std::ffi::CStr;
use std::path::Path;

use clmux_kit::args::{
    Args, BuildProgram, CompileProgram, CreateProgramWithBinary, GetProgramBuildInfo,
    GetProgramInfo,
};
use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Gives, Kind, Outcome, Program, Setup};
use clmux_state::{Build, Source};

use super::binaries::Receipts;
use super::cache_key::CacheKey;
use super::kernels::Kernels;
use super::notices::Notices;
use super::options::BuildOptions;
use crate::origin::{Origin, State};

pub(crate) struct Programs {
    state: &'static State,
    options: Option<BuildOptions>,
    kernels: Option<Kernels>,
    /// The variables of the controls that are on.
    names: &'static str,
    key: CacheKey,
    receipts: Receipts,
    notices: Notices,
}

impl Programs {
    /// It is `None` if neither control is on.
    pub(crate) fn new(
        setup: &mut Setup,
        state: &'static State,
        added: Option<&'static str>,
        folder: Option<&Path>,
    ) -> Option<Self> {
        use Function::*;
        let names = match (added, folder) {
            (None, None) => return None,
            (Some(_), None) => "CLMUX_BUILD_OPTIONS",
            (None, Some(_)) => "CLMUX_KERNELS",
            (Some(_), Some(_)) => "CLMUX_BUILD_OPTIONS and CLMUX_KERNELS",
        };
        setup.intercept(Function::all().filter(|&function| makes_program(function)));
        setup.intercept([clBuildProgram, clCompileProgram, clGetProgramInfo]);
        setup.intercept([clGetPlatformInfo, clGetDeviceInfo]);
        setup.intercept(added.map(|_| clGetProgramBuildInfo));
        let (options, kernels) = (added.map(BuildOptions::new), folder.map(Kernels::new));
        let key = CacheKey::new(&format!("{:?}", (added, kernels.as_ref().map(Kernels::state))));
        let (receipts, notices) = (Receipts::new(&key.tag), Notices::default());
        Some(Self { state, options, kernels, names, key, receipts, notices })
    }

    pub(crate) fn intercept(&self, call: &Call) -> Option<Outcome> {
        match call.args() {
            Args::BuildProgram(args) => self.build(call, args.program, |options| {
                call.forward_with(BuildProgram { options: options.into(), ..args })
            }),
            Args::CompileProgram(args) => self.build(call, args.program, |options| {
                call.forward_with(CompileProgram { options: options.into(), ..args })
            }),
            Args::GetProgramBuildInfo(args) if args.param_name == CL_PROGRAM_BUILD_OPTIONS => {
                self.give_options(call, args)
            }
            Args::GetProgramInfo(args) if args.param_name == CL_PROGRAM_BINARIES => {
                Some(self.give_binaries(call, args))
            }
            Args::CreateProgramWithBinary(args) => Some(self.take_binaries(call, args)),
            _ if makes_program(call.function()) => self.take_source(call),
            _ => self.key.answer(call),
        }
    }

    fn take_source(&self, call: &Call) -> Option<Outcome> {
        let source = Source::of(call).filter(|it| !it.bytes().starts_with(Source::MARK))?;
        let saved = self.kernels.as_ref()?.save(&source, &self.notices)?;
        call.leave_note(Origin::Saved(saved.options_file()));
        Some(call.forward_with_source(saved.edited.as_deref()?))
    }

    fn take_binaries(&self, call: &Call, args: CreateProgramWithBinary<'_>) -> Outcome {
        let outcome = call.forward();
        if !outcome.failed() && !self.receipts.cover(args, &self.notices) {
            call.leave_note(Origin::Unreached);
            self.notices.say(format!(
                "a program is made from a binary, which {} cannot reach; \
                 if the program keeps a cache of binaries, empty it or turn it off",
                self.names
            ));
        }
        outcome
    }

    fn give_binaries(&self, call: &Call, args: GetProgramInfo<'_>) -> Outcome {
        let outcome = call.forward();
        let program = self.state.get_even_if_released(args.program);
        let is_unreached = program.is_some_and(|it| matches!(it.data.own, Origin::Unreached));
        if outcome.failed() || args.param_value.is_null() || is_unreached {
            return outcome;
        }
        self.receipts.write(call.driver(), args, &self.notices);
        let is_altered =
            self.options.is_some() || self.kernels.as_ref().is_some_and(Kernels::has_edits);
        if is_altered && !self.key.is_heeded_by(call.site()) {
            self.notices.say(format!(
                "the program takes a binary that was built under {}; if it keeps that whatever the \
                 driver's version is, later runs get it too, until you empty its cache",
                self.names
            ));
        }
        outcome
    }

    /// Drivers rewrite the options, so ours cannot just be cut off.
    fn give_options(&self, call: &Call, args: GetProgramBuildInfo<'_>) -> Option<Outcome> {
        let program = self.state.get_even_if_released(args.program)?;
        let build = program.data.program()?.build_for(args.device)?;
        Some(match call.whole_answer() {
            Ok(_) => call.answer(build.options.as_bytes_with_nul()),
            Err(status) => Outcome::status(status),
        })
    }

    fn build(
        &self,
        call: &Call,
        program: Program,
        forward_with: impl Fn(&CStr) -> Outcome,
    ) -> Option<Outcome> {
        let (build, program) = (Build::of(call)?, self.state.get_even_if_released(program));
        // Before the driver's turn, since a compiler that crashes is a reason to want them.
        let save = |options: &CStr| {
            if let Some(kernels) = &self.kernels
                && let Some(Origin::Saved(file)) = program.as_ref().map(|it| &it.data.own)
            {
                kernels.save_options(file, options, &self.notices);
            }
        };
        let Some(options) = &self.options else {
            save(&build.options);
            return None;
        };
        Some(options.build(call, &build, &self.notices, |options| {
            save(options);
            forward_with(options)
        }))
    }
}

fn makes_program(function: Function) -> bool {
    function.gives() == Gives::Object(Kind::Program)
}
