//! Programs: their sources and their builds.

use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Outcome};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::binaries::binaries_given;
use super::kernel::{Parameter, Signature};
use crate::fingerprint::hash_of;

/// As the program gave it.
#[derive(Clone, Hash)]
pub enum Source {
    Text(Arc<[u8]>),
    /// SPIR-V, or another intermediate language.
    Module(Arc<[u8]>),
}

pub struct Program {
    /// Until the program has released it and all of its kernels.
    source: Mutex<Option<Source>>,
    /// A hash of its source, or else of its binary. It outlasts the source.
    pub fingerprint: Option<u64>,
    pub(crate) kernels: AtomicU64,
    /// The latest for any device, oldest first.
    builds: Mutex<Vec<Arc<Build>>>,
}

/// The parameters of kernels, by the kernels' names.
pub type Descriptions = FxHashMap<String, Vec<Option<Parameter>>>;

/// A `clBuildProgram` or a `clCompileProgram`.
#[derive(Default)]
pub struct Build {
    /// As the program gave them.
    pub options: CString,
    pub devices: Vec<Device>,
    /// For a tool to fill in, where the driver does not describe the kernels.
    pub descriptions: OnceLock<Descriptions>,
    pub(crate) signatures: Mutex<FxHashMap<Arc<str>, Arc<Signature>>>,
}

impl Source {
    /// How a source of a tool's own begins, which the tools beneath it are to leave alone.
    pub const MARK: &[u8] = b"/* Made by clmux. */\n";

    /// That of the program which `call` makes, if it has one that can be read.
    pub fn of(call: &Call) -> Option<Self> {
        match call.args() {
            Args::CreateProgramWithSource(args) => Some(Self::Text(args.source()?.into())),
            Args::CreateProgramWithIL(args) => Some(Self::Module(args.il.to_vec()?.into())),
            Args::CreateProgramWithILKHR(args) => Some(Self::Module(args.il.to_vec()?.into())),
            _ => None,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        let (Self::Text(bytes) | Self::Module(bytes)) = self;
        bytes
    }
}

impl Program {
    pub(crate) fn new(source: Option<Source>) -> Self {
        // A linked program has kernels though it was never built.
        let builds = vec![Arc::default()].into();
        Self { source: source.into(), fingerprint: None, kernels: 0.into(), builds }
    }

    /// The one that `call` has made.
    pub(crate) fn of(call: &Call) -> Self {
        let binary = || binaries_given(call.get()?).next()?.map(hash_of);
        let source = Source::of(call);
        let fingerprint = source.as_ref().map(|source| hash_of(source.bytes())).or_else(binary);
        Self { fingerprint, ..Self::new(source) }
    }

    pub fn source(&self) -> Option<Source> {
        self.source.lock().clone()
    }

    /// How many kernels of it the program holds.
    pub fn kernels(&self) -> u64 {
        self.kernels.load(Relaxed)
    }

    /// The latest, from the moment that its call is made.
    pub fn build(&self) -> Arc<Build> {
        self.builds.lock().last().cloned().unwrap_or_default()
    }

    pub fn build_for(&self, device: Device) -> Option<Arc<Build>> {
        self.builds.lock().iter().rfind(|build| build.devices.contains(&device)).cloned()
    }

    /// It comes before the driver's turn, since the build's callback may already use the program.
    pub(crate) fn begin(&self, build: Arc<Build>) {
        self.builds.lock().push(build);
    }

    pub(crate) fn end(&self, build: &Arc<Build>, outcome: &Outcome) {
        let mut builds = self.builds.lock();
        // Its callback may have built the program again, and so replaced it.
        let Some(place) = builds.iter().position(|it| Arc::ptr_eq(it, build)) else { return };
        if !outcome.failed() || Build::is_refusal(outcome) || Build::is_failure(outcome) {
            let mut own_and_later = builds.split_off(place);
            builds.retain(|old| !old.devices.iter().all(|it| build.devices.contains(it)));
            builds.append(&mut own_and_later);
        } else {
            // A call that was turned down leaves the last build as it was.
            builds.remove(place);
        }
    }

    pub(crate) fn forget_source(&self) {
        *self.source.lock() = None;
    }
}

impl Build {
    /// What a tool puts before the options of a build of its own, to have the arguments described.
    /// Without `-w`, a driver that prints warnings would print each twice.
    pub const DESCRIBING: &[u8] = b"-cl-kernel-arg-info -w ";

    /// `None` for another call, and for one whose arguments cannot be read.
    pub fn of(call: &Call) -> Option<Self> {
        let (program, options, devices) = match call.args() {
            Args::BuildProgram(it) => (it.program, it.options, it.device_list),
            Args::CompileProgram(it) => (it.program, it.options, it.device_list),
            _ => return None,
        };
        let options = if options.is_null() { CString::default() } else { options.read()? };
        let devices = match devices.is_null() {
            true => call.driver().info_list(program, CL_PROGRAM_DEVICES).unwrap_or_default(),
            false => devices.to_vec()?,
        };
        Some(Self { options, devices, ..Self::default() })
    }

    /// Drivers take an option, or any part of one, in quotes.
    pub fn has_option(&self, start: &str) -> bool {
        let options = self.options.to_string_lossy().replace(['"', '\''], "");
        options.split_whitespace().any(|option| option.starts_with(start))
    }

    /// Whether the compiler has refused a build's options.
    pub fn is_refusal(outcome: &Outcome) -> bool {
        matches!(outcome.status, CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS)
    }

    /// Whether the compiler has run, and failed.
    pub fn is_failure(outcome: &Outcome) -> bool {
        matches!(outcome.status, CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE)
    }
}
