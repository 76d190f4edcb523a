//! `CLMUX_BUILD_OPTIONS`: adding to a build's options.

use std::collections::HashMap;
use std::ffi::{CStr, CString};

use clmux_kit::args::{BuildProgram, CompileProgram};
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Callback, Device, Function, In, Outcome, Param, Program};
use clmux_state::Build;
use parking_lot::Mutex;

use super::notices::Notices;

pub(super) struct BuildOptions {
    added: &'static str,
    /// Whether the driver takes the options, for each function and list of devices that was tried.
    verdicts: Mutex<HashMap<(Function, Vec<Device>), bool>>,
}

impl BuildOptions {
    pub(super) fn new(added: &'static str) -> Self {
        Self { added, verdicts: Mutex::default() }
    }

    /// `forward_with` makes the call with other options.
    pub(super) fn build(
        &self,
        call: &Call,
        build: &Build,
        notices: &Notices,
        forward_with: impl Fn(&CStr) -> Outcome,
    ) -> Outcome {
        let (added, given) = (self.added, &*build.options);
        let ignored = format!("CLMUX_BUILD_OPTIONS={added} is ignored: the driver refuses it");
        if !self.are_taken(call, build) {
            notices.say_of_build(ignored);
            return forward_with(given);
        }
        let outcome = forward_with(&joined(given, added));
        // They may clash with the program's own. A second attempt could run its callback twice.
        if Build::is_refusal(&outcome) && call.number(Param::pfn_notify) == Some(0) {
            let second = forward_with(given);
            if !second.failed() {
                notices.say_of_build(format!("{ignored} beside the program's own options"));
                return second;
            }
        }
        if Build::is_refusal(&outcome) || Build::is_failure(&outcome) {
            notices.say(format!("a build has failed, with CLMUX_BUILD_OPTIONS={added} added"));
        }
        outcome
    }

    fn are_taken(&self, call: &Call, build: &Build) -> bool {
        let key = (call.function(), build.devices.clone());
        if let Some(&verdict) = self.verdicts.lock().get(&key) {
            return verdict;
        }
        let trial = |options: &CStr| trial(call, &build.devices, options);
        let alone = trial(&joined(c"", self.added));
        let verdict = if Build::is_failure(&alone) {
            // That is how NVIDIA's driver refuses an option. But ours may need the program's `-I`.
            !trial(&joined(&build.options, self.added)).failed() || trial(&build.options).failed()
        } else {
            // Any other failure is the program's to meet.
            !Build::is_refusal(&alone)
        };
        *self.verdicts.lock().entry(key).or_insert(verdict)
    }
}

/// The same call on a program of the layer's own. Intel's CPU runtime remembers options that it has
/// refused, and would fail the program's next build.
fn trial(call: &Call, devices: &[Device], options: &CStr) -> Outcome {
    let driver = call.driver();
    let context = driver.info(call.first::<Program>().unwrap_or_default(), CL_PROGRAM_CONTEXT);
    let scratch =
        match context.and_then(|it| driver.program_from(it, b"kernel void trial(int unused) {}")) {
            Ok(scratch) => scratch,
            Err(status) => return Outcome::status(status),
        };
    let (program, options) = (*scratch, options.into());
    let (num_devices, device_list) = (devices.len() as u32, devices.into());
    let (pfn_notify, user_data) = (Callback::NULL, Address::NULL);
    if call.function() == Function::clBuildProgram {
        return driver.call(BuildProgram {
            program,
            num_devices,
            device_list,
            options,
            pfn_notify,
            user_data,
        });
    }
    driver.call(CompileProgram {
        program,
        num_devices,
        device_list,
        options,
        num_input_headers: 0,
        input_headers: In::NULL,
        header_include_names: In::NULL,
        pfn_notify,
        user_data,
    })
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
