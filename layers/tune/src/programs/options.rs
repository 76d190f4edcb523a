//! `CLMUX_BUILD_OPTIONS`: adding to a build's options, and hiding that from the query.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Kind, Outcome, Program, loader};
use parking_lot::Mutex;

pub(crate) struct BuildOptions {
    added: &'static str,
    /// What the program passed. Drivers rewrite the options, so ours cannot just be cut off.
    given: Mutex<BTreeMap<Program, BTreeMap<Device, CString>>>,
}

/// A `clBuildProgram` or a `clCompileProgram`.
pub(super) struct Build {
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
        Self { program, devices, options, has_callback: call.number("pfn_notify") != Some(0) }
    }
}

impl BuildOptions {
    pub(crate) fn new(added: &'static str) -> Self {
        Self { added, given: Mutex::default() }
    }

    /// `forward_with` makes the call with other options.
    pub(super) fn build(&self, build: Build, forward_with: impl Fn(&CStr) -> Outcome) -> Outcome {
        let (added, given) = (self.added, &*build.options);
        // The build's callback may ask already.
        let earlier = self.note(&build);

        let mut outcome = forward_with(&joined(given, added));
        let is_refused = |outcome: &Outcome| {
            matches!(outcome.status, CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS)
        };
        // A second attempt could run the program's callback twice.
        if is_refused(&outcome) && !build.has_callback {
            outcome = forward_with(given);
            if !is_refused(&outcome) {
                loader::warn(&format!(
                    "CLMUX_BUILD_OPTIONS={added} is ignored: the driver refuses it"
                ));
                return outcome;
            }
        } else if is_refused(&outcome) || has_failed_to_compile(&outcome) {
            loader::warn(&format!("a build has failed, with CLMUX_BUILD_OPTIONS={added} added"));
        }
        // A call that was turned down leaves the last build as it was.
        if outcome.failed() && !is_refused(&outcome) && !has_failed_to_compile(&outcome) {
            self.forget(build.program);
            self.given.lock().extend(earlier.map(|earlier| (build.program, earlier)));
        }
        outcome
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

fn has_failed_to_compile(outcome: &Outcome) -> bool {
    matches!(outcome.status, CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE)
}
