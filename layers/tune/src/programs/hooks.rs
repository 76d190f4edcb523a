//! The calls that make, build, query and release programs.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::path::Path;

use clmux_kit::args::{
    Args, BuildProgram, CompileProgram, CreateProgramWithBinary, GetProgramInfo,
};
use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Gives, Kind, Outcome, Program, Setup, Text};
use parking_lot::Mutex;

use super::binaries::Receipts;
use super::cache_key::CacheKey;
use super::kernels::{Kernels, Saved};
use super::notices::Notices;
use super::options::{Build, BuildOptions};

pub(crate) struct Programs {
    options: Option<BuildOptions>,
    kernels: Option<Kernels>,
    /// The variables of the controls that are on.
    names: &'static str,
    key: CacheKey,
    receipts: Receipts,
    /// The programs that were made from binaries which the controls did not reach.
    unreached: Mutex<BTreeSet<Program>>,
    notices: Notices,
}

impl Programs {
    /// It is `None` if neither control is on.
    pub(crate) fn new(
        setup: &mut Setup,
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
        setup.before([clReleaseProgram]);
        let (options, kernels) = (added.map(BuildOptions::new), folder.map(Kernels::new));
        let key = CacheKey::new(&format!("{:?}", (added, kernels.as_ref().map(Kernels::state))));
        let (receipts, unreached, notices) =
            (Receipts::new(&key.tag), Mutex::default(), Notices::default());
        Some(Self { options, kernels, names, key, receipts, unreached, notices })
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
            Args::GetProgramInfo(args) if args.param_name == CL_PROGRAM_BINARIES => {
                Some(self.give_binaries(call, args))
            }
            Args::CreateProgramWithBinary(args) => Some(self.take_binaries(call, args)),
            _ if makes_program(call.function()) => Some(self.create(call)),
            _ => self.key.answer(call),
        }
    }

    fn create(&self, call: &Call) -> Outcome {
        let saved = self.save(call);
        let outcome = match saved.as_ref().and_then(|it| it.edited.as_deref()) {
            Some(edited) if call.function() == Function::clCreateProgramWithSource => {
                call.forward_with_source(edited)
            }
            _ => call.forward(),
        };
        let program = outcome.handle().cast::<Program>();
        // An earlier program may have had this address, and ended with its last kernel.
        self.forget(program);
        if let (Some(kernels), Some(saved), false) = (&self.kernels, saved, program.is_null()) {
            kernels.remember(program, saved);
        }
        outcome
    }

    fn save(&self, call: &Call) -> Option<Saved> {
        let kernels = self.kernels.as_ref()?;
        match call.args() {
            Args::CreateProgramWithSource(args) => {
                kernels.save_source(&args.source()?, &self.notices)
            }
            Args::CreateProgramWithIL(args) => kernels.save_il(&args.il.to_vec()?, &self.notices),
            Args::CreateProgramWithILKHR(args) => {
                kernels.save_il(&args.il.to_vec()?, &self.notices)
            }
            _ => None,
        }
    }

    fn take_binaries(&self, call: &Call, args: CreateProgramWithBinary<'_>) -> Outcome {
        let outcome = self.create(call);
        if let Ok(program) = outcome.object()
            && !self.receipts.cover(args, &self.notices)
        {
            self.unreached.lock().insert(program);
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
        if outcome.failed()
            || args.param_value.is_null()
            || self.unreached.lock().contains(&args.program)
        {
            return outcome;
        }
        self.receipts.write(call.driver(), args, &self.notices);
        let is_altered =
            self.options.is_some() || self.kernels.as_ref().is_some_and(Kernels::has_edits);
        if is_altered && !self.key.is_read() {
            self.notices.say(format!(
                "the program takes a binary that was built under {}, and has not asked for the \
                 driver's version; if it keeps that binary, later runs get it too, until you empty its cache",
                self.names
            ));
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
            if let Some(kernels) = &self.kernels {
                kernels.save_options(program, options, &self.notices);
            }
        };
        let Some(options) = &self.options else {
            save(&given);
            return None;
        };
        Some(options.build(Build::of(call, program, given), &self.notices, |options| {
            save(options);
            forward_with(options)
        }))
    }

    fn forget(&self, program: Program) {
        if let Some(options) = &self.options {
            options.forget(program);
        }
        if let Some(kernels) = &self.kernels {
            kernels.forget(program);
        }
        self.unreached.lock().remove(&program);
    }
}

fn makes_program(function: Function) -> bool {
    function.gives() == Gives::Object(Kind::Program)
}
