//! Which checked copy stands for each of the program's programs.
//!
//! A build's callback may use the program, build it again or change its headers before the call
//! has returned. So a copy belongs to one build, and is ready before any callback can come.

use std::collections::VecDeque;
use std::env;
use std::sync::{Arc, Weak};

use clmux_check_protocol::{Checks, Habits, Options, Reason, Request, Rewritten};
use clmux_kit::args::{Args, CreateProgramWithBinary, GetProgramInfo, LinkProgram};
use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Driver, Function, Outcome, Param, Program};
use clmux_state::{Build, Limits, Quirks, binaries_taken, hash_of};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::checked::{Checked, Recipe, context_of, devices_of};
use super::exchange::Exchange;
use super::findings;
use super::rebuilds::Rebuilds;
use super::rewriter::{Builder, Rewriter};
use crate::model::{Model, Tracked};
use crate::report::{Caller, Reporter};

/// So many sources are kept for binaries that the program has taken.
const MOST_BINARIES: usize = 256;

pub(super) struct Programs {
    checks: Checks,
    rewriter: Rewriter,
    rebuilds: Rebuilds,
    reporter: &'static Reporter,
    /// By the numbers of the program's own. An earlier build counts again if the driver turns
    /// down the next. Dropping one calls the driver.
    stages: Mutex<FxHashMap<u64, Vec<Staged>>>,
    /// By their hashes. Libraries such as CLBlast make a program again from their own binary.
    binaries: Mutex<VecDeque<(u64, Arc<Recipe>)>>,
}

#[derive(Clone)]
enum Stage {
    /// It is compiled, or was made from a binary that is known.
    Unbuilt(Arc<Recipe>),
    Built(Arc<Checked>),
    Unchecked(Reason),
}

impl Stage {
    fn code(&self) -> Option<&Rewritten> {
        match self {
            Self::Unbuilt(recipe) => Some(&recipe.rewritten),
            Self::Built(checked) => Some(&checked.recipe.rewritten),
            Self::Unchecked(_) => None,
        }
    }
}

struct Staged {
    /// It leads nowhere for a program without a source, whose code no build changes.
    build: Weak<Build>,
    stage: Stage,
}

/// The note that a build of a source leaves for its end.
struct Building(Arc<Build>, Result<Rewriting, Reason>);

/// The note that a link leaves for its end.
struct Linking(Result<Arc<Recipe>, Reason>);

struct Rewriting {
    request: Request,
    exchange: Exchange,
    devices: Vec<Device>,
    limits: Arc<Limits>,
}

impl Programs {
    pub(super) fn new(checks: Checks, reporter: &'static Reporter) -> Self {
        let (rebuilds, stages, binaries) = Default::default();
        Self {
            checks,
            rewriter: Rewriter::from_environment(),
            rebuilds,
            reporter,
            stages,
            binaries,
        }
    }

    pub(super) fn get(&self, program: &Tracked) -> Result<Arc<Checked>, Reason> {
        match self.stage(program) {
            Some(Stage::Built(checked)) => Ok(checked),
            Some(Stage::Unchecked(reason)) => Err(reason),
            _ if has_source(program) => Err(Reason::NotBuilt),
            _ => Err(Reason::NoSource),
        }
    }

    pub(super) fn forget(&self, program: &Tracked) {
        self.rebuilds.forget(program);
        let _stage = self.stages.lock().remove(&program.number);
    }

    /// Comes before a build, a compilation or a link.
    pub(super) fn begin(&self, call: &Call, model: &Model) {
        if let Args::LinkProgram(args) = call.args() {
            call.leave_note(Linking(self.recipe_to_link(args, model)));
        } else if let Some(program) = call.first::<Program>().and_then(|it| model.get(it))
            && program.references() > 0
            && has_source(&program)
            && let Ok(own) = build_of(&program)
        {
            let rewriting = self.send(call, &program, &own);
            if call.number(Param::pfn_notify) == Some(0) {
                // The command rewrites the source while the driver builds the program's own.
                call.leave_note(Building(own, rewriting));
            } else {
                self.finish(call, &program, Building(own, rewriting));
            }
        }
    }

    /// Comes after each call that has succeeded.
    pub(super) fn follow(&self, call: &Call, outcome: &Outcome, model: &Model) {
        let made = || model.get(outcome.object::<Program>().ok()?);
        let given = || model.get(call.first::<Program>()?);
        match call.args() {
            Args::BuildProgram(_) | Args::CompileProgram(_)
                if let Some((building, program)) = call.take_note().zip(given()) =>
            {
                self.finish(call, &program, building);
            }
            Args::BuildProgram(_)
                if let Some(program) = given().filter(|it| !has_source(it))
                    && let Some(Stage::Unbuilt(recipe)) = self.stage(&program) =>
            {
                self.set(&program, Weak::new(), build(call.driver(), &program, recipe, &[]));
            }
            Args::LinkProgram(args)
                if let Some((Linking(recipe), program)) = call.take_note().zip(made()) =>
            {
                let devices = args.device_list.to_vec().unwrap_or_default();
                let built = recipe.and_then(|it| build(call.driver(), &program, it, &devices));
                self.set(&program, Weak::new(), built);
            }
            Args::GetProgramInfo(args) if args.param_name == CL_PROGRAM_BINARIES => {
                self.note_binaries(call.driver(), args, model)
            }
            Args::CreateProgramWithBinary(args) if let Some(program) = made() => {
                let recipe = self.recipe_for(&program, args).ok_or(Reason::NoSource);
                self.set(&program, Weak::new(), recipe.map(Stage::Unbuilt));
            }
            _ => {}
        }
    }

    fn stage(&self, program: &Tracked) -> Option<Stage> {
        let build = match has_source(program) {
            true => Arc::downgrade(&build_of(program).ok()?),
            false => Weak::new(),
        };
        let stages = self.stages.lock();
        let staged = stages.get(&program.number)?.iter().rfind(|it| it.build.ptr_eq(&build))?;
        Some(staged.stage.clone())
    }

    fn set(&self, program: &Tracked, build: Weak<Build>, stage: Result<Stage, Reason>) {
        // A build's callback may have released it.
        if program.references() == 0 {
            return;
        }
        let mut stages = self.stages.lock();
        let own = stages.entry(program.number).or_default();
        let _replaced = Vec::from_iter(own.extract_if(.., |old| old.build.strong_count() == 0));
        own.push(Staged { build, stage: stage.unwrap_or_else(Stage::Unchecked) });
        drop(stages);
    }

    fn send(&self, call: &Call, program: &Tracked, own: &Build) -> Result<Rewriting, Reason> {
        if matches!(call.args(), Args::CompileProgram(args) if args.num_input_headers > 0) {
            return Err(Reason::Linked);
        }
        let driver = call.driver();
        let (devices, limits) = devices_of(program, &own.devices)?;
        // A layer beneath may have put another source in the program's place.
        let source = driver.info_list::<u8>(program.handle.cast::<Program>(), CL_PROGRAM_SOURCE);
        let mut source = source.map_err(|_| Reason::NoSource)?;
        source.truncate(source.iter().rposition(|&byte| byte != 0).ok_or(Reason::NoSource)? + 1);
        if source.contains(&0) {
            return Err(Reason::Unparsed);
        }
        let Quirks { is_host, needs_plain_loops, inlines_slowly, ends_with_last_item, .. } =
            limits.quirks;
        let mut request = Request {
            source,
            options: Options::parse(own.options.to_str().map_err(|_| Reason::Options)?)?,
            folder: env::current_dir().unwrap_or("/".into()).into(),
            checks: self.checks,
            habits: Habits {
                takes_misaligned: is_host,
                needs_plain_loops,
                inlines_slowly,
                ends_with_last_item,
            },
            macros: Default::default(),
            // No build will show that a macro was missed.
            is_thorough: call.function() == Function::clCompileProgram,
        };
        let exchange = self.rewriter.send(devices[0], &mut request)?;
        Ok(Rewriting { request, exchange, devices, limits })
    }

    fn finish(&self, call: &Call, program: &Tracked, Building(own, rewriting): Building) {
        let stage = rewriting.and_then(|it| self.rewrite(call, program, &own, it));
        let is_build = call.function() == Function::clBuildProgram;
        self.rebuilds.note(program, &own, is_build, stage.as_ref().ok().and_then(Stage::code));
        self.set(program, Arc::downgrade(&own), stage);
    }

    fn rewrite(
        &self,
        call: &Call,
        program: &Tracked,
        own: &Build,
        rewriting: Rewriting,
    ) -> Result<Stage, Reason> {
        let Rewriting { mut request, mut exchange, devices, limits } = rewriting;
        let (driver, is_build) = (call.driver(), call.function() == Function::clBuildProgram);
        let builder =
            Builder { driver, context: context_of(program)?.handle.cast(), devices: &devices };
        loop {
            let (rewritten, warnings) = self.rewriter.finish(builder, &mut request, exchange)?;
            let stage = rewritten.and_then(|rewritten| {
                self.rebuilds.check(program, own, is_build, &rewritten)?;
                let (options, device) = (request.options.clone(), limits.name.clone());
                let recipe = Arc::new(Recipe { rewritten, options, device });
                if is_build {
                    Checked::build(driver, program, own, recipe, &devices).map(Stage::Built)
                } else {
                    Ok(Stage::Unbuilt(recipe))
                }
            });
            if !request.is_thorough && matches!(stage, Err(Reason::Macros | Reason::Unparsed)) {
                request.is_thorough = true;
                exchange = self.rewriter.send(devices[0], &mut request)?;
                continue;
            }
            // They would be about code that the program may not have.
            if matches!(stage, Err(Reason::Rebuilt)) {
                return stage;
            }
            for warning in &warnings {
                self.reporter.report(Caller::of(call), &findings::of_source(warning, program));
            }
            return stage;
        }
    }

    fn recipe_to_link(&self, args: LinkProgram<'_>, model: &Model) -> Result<Arc<Recipe>, Reason> {
        let options = args.options.read().unwrap_or_default();
        let options = Options::parse(&options.to_string_lossy())?;
        let [part] = args.input_programs.to_vec().unwrap_or_default()[..] else {
            return Err(Reason::Linked);
        };
        match model.get(part).and_then(|part| self.stage(&part)) {
            _ if !options.others.is_empty() => Err(Reason::Linked),
            Some(Stage::Unbuilt(recipe)) => Ok(recipe),
            Some(Stage::Unchecked(reason)) => Err(reason),
            _ => Err(Reason::Linked),
        }
    }

    fn note_binaries(&self, driver: Driver, args: GetProgramInfo<'_>, model: &Model) {
        let Some(Ok(checked)) = model.get(args.program).map(|program| self.get(&program)) else {
            return;
        };
        let hashes = Vec::from_iter(binaries_taken(driver, args).map(hash_of));
        let mut binaries = self.binaries.lock();
        binaries.extend(hashes.into_iter().map(|hash| (hash, checked.recipe.clone())));
        let excess = binaries.len().saturating_sub(MOST_BINARIES);
        binaries.drain(..excess);
    }

    fn recipe_for(
        &self,
        program: &Tracked,
        args: CreateProgramWithBinary<'_>,
    ) -> Option<Arc<Recipe>> {
        if args.num_devices != 1 {
            return None;
        }
        let hash = program.data.program()?.fingerprint?;
        let (_, limits) = devices_of(program, &[args.device_list.get(0)?]).ok()?;
        let binaries = self.binaries.lock();
        let known = binaries.iter().rfind(|known| known.0 == hash && known.1.device == limits.name);
        known.map(|known| known.1.clone())
    }
}

fn build_of(program: &Tracked) -> Result<Arc<Build>, Reason> {
    Ok(program.data.program().ok_or(Reason::NoSource)?.build())
}

fn has_source(program: &Tracked) -> bool {
    program.function == Function::clCreateProgramWithSource
}

/// For a program without a source. With no `devices`, for those of its latest build.
fn build(
    driver: Driver,
    program: &Tracked,
    recipe: Arc<Recipe>,
    devices: &[Device],
) -> Result<Stage, Reason> {
    let own = build_of(program)?;
    let (devices, _) =
        devices_of(program, if devices.is_empty() { &own.devices } else { devices })?;
    Checked::build(driver, program, &own, recipe, &devices).map(Stage::Built)
}
