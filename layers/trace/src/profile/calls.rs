//! Counting queries by what they ask, waits by their lines, and builds by their sources.

use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::Function::{self, *};
use clmux_kit::args::{CompileProgram, SetProgramSpecializationConstant};
use clmux_kit::cl::*;
use clmux_kit::{Call, Outcome, Param, Program, Setup, Site};
use clmux_state::hash_of;

use super::habits::Habits;
use crate::device::Watched;
use crate::probe::is_query;
use crate::records::layout::{QueryRow, SourceRow, WaitRow};
use crate::records::{Records, Rows, State, Tally, Tracked};

/// The functions that block without being asked to.
pub(crate) const WAITS: [Function; 3] = [clFinish, clWaitForEvents, clMemBlockingFreeINTEL];
const BUILDS: [Function; 2] = [clBuildProgram, clCompileProgram];
/// These can give a kernel a pointer.
const POINTERS: [Function; 5] = [
    clSetKernelArgSVMPointer,
    clSetKernelArgSVMPointerARM,
    clSetKernelArgMemPointerINTEL,
    clSetKernelExecInfo,
    clSetKernelExecInfoARM,
];

pub(crate) struct Profile {
    records: &'static Records,
    queries: Rows<(Function, u64), QueryRow>,
    waits: Rows<(Function, Site), WaitRow>,
    /// By a hash of all that goes into a build.
    sources: Rows<u64, SourceRow>,
    habits: Habits,
}

impl Profile {
    pub(crate) fn new(setup: &mut Setup, records: &'static Records) -> Self {
        setup.count_calls();
        setup.after(BUILDS.into_iter().chain(WAITS).chain([clSetProgramSpecializationConstant]));
        setup.after(POINTERS);
        setup.after(Function::all().filter(|&function| is_query(function)));
        let (queries, waits, sources) = Default::default();
        Self { records, queries, waits, sources, habits: Habits::new(records) }
    }

    #[inline]
    pub(crate) fn before_launch(&self, call: &Call, tally: &'static Tally) {
        self.habits.launch(call, tally);
    }

    pub(crate) fn count(&self, call: &Call, outcome: &Outcome, is_probe: bool) {
        let (function, time) = (call.function(), call.time());
        let duration = time.end.saturating_sub(time.start);
        self.records.totals.last_seen.raise_to(time.end);
        if WAITS.contains(&function) || call.is_blocking() {
            self.count_wait(call, duration);
        } else if is_probe || is_query(function) {
            let name = call.number(Param::param_name).unwrap_or(0);
            let new = || {
                let row = QueryRow::new(self.records.journal);
                row.function.set(function as u64);
                row.name.set(name);
                row
            };
            let Some(row) = self.queries.get_or_add((function, name), new) else { return };
            row.calls.add(1_u64);
            row.time.add(duration);
            row.errors.add(outcome.failed() && !is_probe);
            row.probes.add(is_probe);
        }
    }

    fn count_wait(&self, call: &Call, duration: u64) {
        let (journal, site) = (self.records.journal, call.site());
        let new = || {
            let row = WaitRow::new(journal);
            row.function.set(call.function() as u64);
            row.site.set(journal.store_site(site));
            row
        };
        if let Some(row) = self.waits.get_or_add((call.function(), site), new) {
            row.calls.add(1_u64);
            row.time.add(duration);
        }
    }

    /// `changed` are the objects that the call made, retained or released.
    pub(crate) fn after_success(
        &self,
        call: &Call,
        state: &State,
        changed: &[Tracked],
        command: Option<Watched>,
    ) {
        match call.function() {
            clBuildProgram | clCompileProgram => _ = self.count_build(call, state),
            clSetProgramSpecializationConstant => _ = note_constant(call, state),
            clFinish | clWaitForEvents => self.habits.wait(call, state),
            function if POINTERS.contains(&function) => self.habits.pointer_argument(),
            clGetEventProfilingInfo => self.habits.measurement(),
            _ => match command {
                Some(command) => self.habits.command(call, state, command),
                None => changed.iter().for_each(|object| self.habits.object(call, object)),
            },
        }
    }

    fn count_build(&self, call: &Call, state: &State) -> Option<()> {
        let handle = call.first::<Program>()?;
        let object = state.get(handle)?;
        let program = object.data.program()?;
        let (build, journal) = (program.build(), self.records.journal);
        let fingerprint = |header: Program| state.get(header)?.data.program()?.fingerprint;
        let headers = call.get::<CompileProgram<'_>>().map(|args| {
            Vec::from_iter(args.input_headers.to_vec().into_iter().flatten().map(fingerprint))
        });
        let constants = object.data.own.constants.load(Relaxed);
        let key =
            hash_of((program.fingerprint?, &build.options, &build.devices, headers, constants));
        let row = self.sources.get_or_add(key, || SourceRow::new(journal))?;
        let time = call.time().end.saturating_sub(call.time().start);
        row.builds.add(1_u64);
        row.time.add(time);
        if row.builds.get() == 1 {
            row.first_time.set(time);
        } else if row.site.get() == 0 {
            row.length.set(program.source().map_or(0, |source| source.bytes().len() as u64));
            row.site.set(journal.store_site(call.site()));
            if call.function() == clBuildProgram && call.number(Param::pfn_notify) == Some(0) {
                let names = call.driver().info_text(handle, CL_PROGRAM_KERNEL_NAMES).ok()?;
                row.kernels.set(self.records.label(&names));
            }
        }
        Some(())
    }
}

fn note_constant(call: &Call, state: &State) -> Option<()> {
    let args = call.get::<SetProgramSpecializationConstant<'_>>()?;
    let constants = &state.get(args.program)?.data.own.constants;
    let hash = hash_of((constants.load(Relaxed), args.spec_id, args.spec_value.to_vec()));
    constants.store(hash, Relaxed);
    Some(())
}
