//! The checked copy of each of the program's programs.

use std::collections::VecDeque;
use std::env;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_check_protocol::{Checks, Habits, Options, Reason, Request, Rewritten, UNLIKE};
use clmux_kit::args::{Args, CreateProgramWithBinary, GetProgramInfo, LinkProgram};
use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Driver, Function, Outcome, Program, Retained, WorkGroupOf};
use clmux_state::{Build, Descriptions, Limits, Parameter, Quirks, binaries_taken, hash_of};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::exchange::Exchange;
use super::findings;
use super::rewriter::{Builder, Built, Rewriter};
use crate::model::{Model, Tracked};
use crate::report::{Caller, Reporter};

/// So many sources are kept for binaries that the program has taken.
const MOST_BINARIES: usize = 256;

pub(super) struct Programs {
    checks: Checks,
    rewriter: Rewriter,
    reporter: &'static Reporter,
    /// By the numbers of the program's own. Dropping one calls the driver.
    stages: Mutex<FxHashMap<u64, Stage>>,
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

/// The note that a build leaves for its end.
struct Rewriting {
    request: Request,
    exchange: Exchange,
    devices: Vec<Device>,
    limits: Arc<Limits>,
}

pub(super) struct Recipe {
    pub(super) rewritten: Rewritten,
    options: Options,
    /// The name of the device that it is for.
    device: String,
}

pub(super) struct Checked {
    pub(super) recipe: Arc<Recipe>,
    pub(super) program: Retained<Program>,
    /// One for each kernel of the table.
    pub(super) uses: Vec<Use>,
}

pub(super) struct Use {
    pub(super) launches: AtomicU64,
    /// The kernel itself, and the form that watches groups.
    pub(super) forms: [Form; 2],
}

#[derive(Default)]
pub(super) struct Form {
    pub(super) most_items: u64,
    /// The driver has refused to launch it.
    pub(super) is_refused: AtomicBool,
}

impl Programs {
    pub(super) fn new(checks: Checks, reporter: &'static Reporter) -> Self {
        let (stages, binaries) = Default::default();
        Self { checks, rewriter: Rewriter::from_environment(), reporter, stages, binaries }
    }

    pub(super) fn get(&self, program: &Tracked) -> Result<Arc<Checked>, Reason> {
        match self.stage(program) {
            Some(Stage::Built(checked)) => Ok(checked),
            Some(Stage::Unchecked(reason)) => Err(reason),
            _ if program.function == Function::clCreateProgramWithSource => Err(Reason::NotBuilt),
            _ => Err(Reason::NoSource),
        }
    }

    pub(super) fn forget(&self, program: &Tracked) {
        let _stage = self.stages.lock().remove(&program.number);
    }

    /// Comes before a build. The command rewrites the source while the driver builds the program's own.
    pub(super) fn begin_build(&self, call: &Call, program: &Tracked) {
        let rewriting = match call.args() {
            Args::CompileProgram(args) if args.num_input_headers > 0 => Err(Reason::Linked),
            _ => self.send(call, program),
        };
        call.leave_note(rewriting);
    }

    /// Comes after each call that has succeeded.
    pub(super) fn follow(&self, call: &Call, outcome: &Outcome, model: &Model) {
        let made = || model.get(outcome.object::<Program>().ok()?);
        match call.args() {
            Args::BuildProgram(args) if let Some(program) = model.get(args.program) => {
                let built = match self.stage(&program) {
                    _ if program.function == Function::clCreateProgramWithSource => {
                        self.rewrite(call, &program)
                    }
                    Some(Stage::Unbuilt(recipe)) => build(call.driver(), &program, recipe, &[]),
                    _ => return,
                };
                self.set(&program, built);
            }
            Args::CompileProgram(args) if let Some(program) = model.get(args.program) => {
                self.set(&program, self.rewrite(call, &program));
            }
            Args::LinkProgram(args) if let Some(program) = made() => {
                self.set(&program, self.link(call.driver(), &program, args, model));
            }
            Args::GetProgramInfo(args) if args.param_name == CL_PROGRAM_BINARIES => {
                self.note_binaries(call.driver(), args, model)
            }
            Args::CreateProgramWithBinary(args) if let Some(program) = made() => {
                self.set(
                    &program,
                    self.recipe_for(&program, args).map(Stage::Unbuilt).ok_or(Reason::NoSource),
                );
            }
            _ => {}
        }
    }

    fn stage(&self, program: &Tracked) -> Option<Stage> {
        self.stages.lock().get(&program.number).cloned()
    }

    fn set(&self, program: &Tracked, stage: Result<Stage, Reason>) {
        // A build's callback may have released it.
        if program.references() > 0 {
            let _old =
                self.stages.lock().insert(program.number, stage.unwrap_or_else(Stage::Unchecked));
        }
    }

    fn send(&self, call: &Call, program: &Tracked) -> Result<Rewriting, Reason> {
        let (driver, own) = (call.driver(), build_of(program)?);
        let (devices, limits) = devices_of(program, &own.devices)?;
        // A layer beneath may have put another source in the program's place.
        let source = driver.info_list::<u8>(program.handle.cast::<Program>(), CL_PROGRAM_SOURCE);
        let mut source = source.map_err(|_| Reason::NoSource)?;
        source.truncate(source.iter().rposition(|&byte| byte != 0).ok_or(Reason::NoSource)? + 1);
        if source.contains(&0) {
            return Err(Reason::Unparsed);
        }
        let Quirks { is_host, needs_plain_loops, inlines_slowly, .. } = limits.quirks;
        let mut request = Request {
            source,
            options: Options::parse(own.options.to_str().map_err(|_| Reason::Options)?)?,
            folder: env::current_dir().unwrap_or("/".into()).into(),
            checks: self.checks,
            habits: Habits { takes_misaligned: is_host, needs_plain_loops, inlines_slowly },
            macros: Default::default(),
            // No build will show that a macro was missed.
            is_thorough: call.function() == Function::clCompileProgram,
        };
        let exchange = self.rewriter.send(devices[0], &mut request)?;
        Ok(Rewriting { request, exchange, devices, limits })
    }

    fn rewrite(&self, call: &Call, program: &Tracked) -> Result<Stage, Reason> {
        let Rewriting { mut request, mut exchange, devices, limits } =
            call.take_note().unwrap_or(Err(Reason::NoSource))?;
        let (driver, builds) = (call.driver(), call.function() == Function::clBuildProgram);
        let builder =
            Builder { driver, context: context_of(program)?.handle.cast(), devices: &devices };
        loop {
            let (rewritten, warnings) = self.rewriter.finish(builder, &mut request, exchange)?;
            let stage = rewritten.and_then(|rewritten| {
                let (options, device) = (request.options.clone(), limits.name.clone());
                let recipe = Arc::new(Recipe { rewritten, options, device });
                if builds {
                    build(driver, program, recipe, &[])
                } else {
                    Ok(Stage::Unbuilt(recipe))
                }
            });
            if !request.is_thorough && matches!(stage, Err(Reason::Macros | Reason::Unparsed)) {
                request.is_thorough = true;
                exchange = self.rewriter.send(devices[0], &mut request)?;
                continue;
            }
            for warning in &warnings {
                self.reporter.report(Caller::of(call), &findings::of_source(warning, program));
            }
            return stage;
        }
    }

    fn link(
        &self,
        driver: Driver,
        program: &Tracked,
        args: LinkProgram<'_>,
        model: &Model,
    ) -> Result<Stage, Reason> {
        let options = args.options.read().unwrap_or_default();
        let options = Options::parse(&options.to_string_lossy())?;
        let [part] = args.input_programs.to_vec().unwrap_or_default()[..] else {
            return Err(Reason::Linked);
        };
        match model.get(part).and_then(|part| self.stage(&part)) {
            _ if !options.others.is_empty() => Err(Reason::Linked),
            Some(Stage::Unbuilt(recipe)) => {
                build(driver, program, recipe, &args.device_list.to_vec().unwrap_or_default())
            }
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

fn context_of(program: &Tracked) -> Result<&Tracked, Reason> {
    program.parent.as_ref().ok_or(Reason::NoSource)
}

/// Those of `wanted`, or else all of the context's. One source serves them only if they are alike.
fn devices_of(program: &Tracked, wanted: &[Device]) -> Result<(Vec<Device>, Arc<Limits>), Reason> {
    let all = &context_of(program)?.data.context().ok_or(Reason::NoSource)?.devices;
    let chosen =
        Vec::from_iter(all.iter().filter(|it| wanted.is_empty() || wanted.contains(&it.device)));
    match chosen[..] {
        [first, ..] if first.version < [1, 2] => Err(Reason::NotBuilt),
        [first, ref others @ ..] if others.iter().all(|other| other.name == first.name) => {
            Ok((chosen.iter().map(|limits| limits.device).collect(), first.clone()))
        }
        _ => Err(Reason::UnlikeDevices),
    }
}

/// With no `devices`, for those of the program's latest build. It also learns the names of the
/// kernels' arguments, which saves a third build.
fn build(
    driver: Driver,
    program: &Tracked,
    recipe: Arc<Recipe>,
    devices: &[Device],
) -> Result<Stage, Reason> {
    let own = build_of(program)?;
    let (devices, _) =
        devices_of(program, if devices.is_empty() { &own.devices } else { devices })?;
    let builder =
        Builder { driver, context: context_of(program)?.handle.cast(), devices: &devices };
    let Built { program, kernels } =
        builder.build(&recipe.rewritten.source, &recipe.options).ok_or(Reason::NotBuilt)?;
    if kernels.contains_key(UNLIKE) {
        return Err(Reason::Macros);
    }
    let form = |name: Option<&String>| {
        let subject = WorkGroupOf(**kernels.get(name?)?, devices[0]);
        let most_items = driver.info::<usize>(subject, CL_KERNEL_WORK_GROUP_SIZE).ok()? as u64;
        Some(Form { most_items, is_refused: false.into() })
    };
    let (mut descriptions, mut uses) = (Descriptions::default(), Vec::new());
    for kernel in &recipe.rewritten.table.kernels {
        let twin = kernels.get(&kernel.name).ok_or(Reason::NotBuilt)?;
        let mut parameters = Parameter::all_of(driver, **twin).ok_or(Reason::NotBuilt)?;
        parameters.truncate(kernel.parameters as usize);
        descriptions.insert(kernel.name.clone(), parameters);
        let forms = [Some(&kernel.name), kernel.watching.as_ref()]
            .map(|name| form(name).unwrap_or_default());
        uses.push(Use { launches: 0.into(), forms });
    }
    _ = own.descriptions.set(descriptions);
    Ok(Stage::Built(Checked { recipe, program, uses }.into()))
}
