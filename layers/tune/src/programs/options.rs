//! `CLMUX_BUILD_OPTIONS`: adding to a build's options, and hiding that from the query.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, CString};

use clmux_kit::args::{BuildProgram, CompileProgram};
use clmux_kit::cl::*;
use clmux_kit::{
    Address, Call, Callback, Device, Driver, Function, In, Kind, Outcome, Param, Program,
};
use parking_lot::Mutex;

use super::notices::Notices;

pub(super) struct BuildOptions {
    added: &'static str,
    /// What the program passed. Drivers rewrite the options, so ours cannot just be cut off.
    given: Mutex<BTreeMap<Program, BTreeMap<Device, CString>>>,
    /// Whether the driver takes the options, for each function and list of devices that was tried.
    verdicts: Mutex<HashMap<(Function, Vec<Device>), bool>>,
}

/// A `clBuildProgram` or a `clCompileProgram`.
pub(super) struct Build {
    driver: Driver,
    function: Function,
    program: Program,
    devices: Vec<Device>,
    options: CString,
    has_callback: bool,
}

impl Build {
    pub(super) fn of(call: &Call, program: Program, options: CString) -> Self {
        let listed = call.handles().into_iter().filter(|(_, kind, _)| *kind == Kind::Device);
        let mut devices: Vec<_> = listed.map(|(_, _, device)| device.cast()).collect();
        if devices.is_empty() {
            devices = call.driver().info_list(program, CL_PROGRAM_DEVICES).unwrap_or_default();
        }
        let (driver, function) = (call.driver(), call.function());
        let has_callback = call.number(Param::pfn_notify) != Some(0);
        Self { driver, function, program, devices, options, has_callback }
    }

    /// The same call on a program of the layer's own, with only these options. Intel's CPU runtime
    /// remembers options that it has refused, and would fail the program's next build.
    fn trial(&self, options: &CStr) -> Result<Outcome, cl_int> {
        let context = self.driver.info(self.program, CL_PROGRAM_CONTEXT)?;
        let scratch = self.driver.program_from(context, b"kernel void trial(int unused) {}")?;
        let (program, options) = (*scratch, options.into());
        let (num_devices, device_list) = (self.devices.len() as u32, self.devices[..].into());
        let (pfn_notify, user_data) = (Callback::NULL, Address::NULL);
        Ok(match self.function {
            Function::clBuildProgram => self.driver.call(BuildProgram {
                program,
                num_devices,
                device_list,
                options,
                pfn_notify,
                user_data,
            }),
            _ => self.driver.call(CompileProgram {
                program,
                num_devices,
                device_list,
                options,
                num_input_headers: 0,
                input_headers: In::NULL,
                header_include_names: In::NULL,
                pfn_notify,
                user_data,
            }),
        })
    }
}

impl BuildOptions {
    pub(super) fn new(added: &'static str) -> Self {
        Self { added, given: Mutex::default(), verdicts: Mutex::default() }
    }

    /// `forward_with` makes the call with other options.
    pub(super) fn build(
        &self,
        build: Build,
        notices: &Notices,
        forward_with: impl Fn(&CStr) -> Outcome,
    ) -> Outcome {
        let (added, given) = (self.added, &*build.options);
        let ignored = format!("CLMUX_BUILD_OPTIONS={added} is ignored: the driver refuses it");
        if !self.are_taken(&build) {
            notices.say_of_build(ignored);
            return forward_with(given);
        }
        // The build's callback may ask already.
        let earlier = self.note(&build);

        let outcome = forward_with(&joined(given, added));
        // They may clash with the program's own. A second attempt could run its callback twice.
        if is_refused(&outcome) && !build.has_callback {
            let second = forward_with(given);
            if !second.failed() {
                notices.say_of_build(format!("{ignored} beside the program's own options"));
                return second;
            }
        }
        if is_refused(&outcome) || has_failed_to_compile(&outcome) {
            notices.say(format!("a build has failed, with CLMUX_BUILD_OPTIONS={added} added"));
        }
        // A call that was turned down leaves the last build as it was.
        if outcome.failed() && !is_refused(&outcome) && !has_failed_to_compile(&outcome) {
            self.forget(build.program);
            self.given.lock().extend(earlier.map(|earlier| (build.program, earlier)));
        }
        outcome
    }

    fn are_taken(&self, build: &Build) -> bool {
        let key = (build.function, build.devices.clone());
        if let Some(&verdict) = self.verdicts.lock().get(&key) {
            return verdict;
        }
        // Any other failure is the program's to meet.
        let Ok(outcome) = build.trial(&joined(c"", self.added)) else { return true };
        *self.verdicts.lock().entry(key).or_insert(!is_refused(&outcome))
    }

    /// Gives what was noted before.
    fn note(&self, build: &Build) -> Option<BTreeMap<Device, CString>> {
        let mut given = self.given.lock();
        let earlier = given.get(&build.program).cloned();
        let notes = build.devices.iter().map(|&device| (device, build.options.clone()));
        given.entry(build.program).or_default().extend(notes);
        earlier
    }

    /// The answer to `CL_PROGRAM_BUILD_OPTIONS`, if the program was built here for that device.
    pub(super) fn answer(&self, call: &Call, program: Program, device: Device) -> Option<Outcome> {
        let given = self.given.lock().get(&program)?.get(&device)?.clone();
        Some(
            call.whole_answer()
                .map_or_else(Outcome::status, |_| call.answer(given.as_bytes_with_nul())),
        )
    }

    pub(super) fn forget(&self, program: Program) {
        self.given.lock().remove(&program);
    }
}

/// Ours come last, where they win. Of two `-cl-std`, PoCL takes the first, so that one is dropped.
fn joined(given: &CStr, added: &str) -> CString {
    let is_version = |option: &[u8]| option.starts_with(b"-cl-std=");
    let sets_version = added.split(' ').any(|option| is_version(option.as_bytes()));
    let options = given.to_bytes().split_inclusive(u8::is_ascii_whitespace);
    let mut all: Vec<u8> =
        options.filter(|option| !(sets_version && is_version(option))).flatten().copied().collect();
    all.extend(all.last().is_some_and(|&last| last != b' ').then_some(b' '));
    all.extend(added.as_bytes());
    CString::new(all).expect("both were C strings")
}

fn is_refused(outcome: &Outcome) -> bool {
    matches!(outcome.status, CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS)
}

fn has_failed_to_compile(outcome: &Outcome) -> bool {
    matches!(outcome.status, CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE)
}
