//! The child's side of a trial. This process exists to run other people's code.

use std::ffi::{CStr, OsString, c_char};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::ptr::null_mut;
use std::{env, thread};

use anyhow::Result;
use clmux_discovery::layers::LayerChain;
use clmux_discovery::pipeline::warnings;
use clmux_discovery::search::{Candidate, Search};
use clmux_discovery::{Discovery, Location, Rejection, Settings, library};
use clmux_dispatch::STUBS;
use clmux_dispatch::sync::leak;
use serde_json::to_string as json;

use super::answers::*;
use super::device_facts::DeviceFacts;
use super::exports::exports_of;
use super::job::{Job, MARK, Purpose};
use super::kernel;
use crate::drivers::installed::Program;
use crate::{ocloc, os};

#[derive(clap::Args)]
pub(crate) struct Args {
    job: String,
}

/// Does the job and answers on stdout. The parent then ends this process.
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let job = serde_json::from_str(&args.job)?;
    let mut parent = os::prepare_to_crash()?;
    clmux_os::end_with_the_parent();
    let answer = match job {
        Job::Load { loader, library, purpose } => {
            open_loader(Path::new(&loader));
            json(&load(library, &purpose))
        }
        Job::Discover { loader, program } => json(&discover(Path::new(&loader), &program)),
        Job::Kernel { loader } => json(&kernel::on_only_device(Path::new(&loader))),
        Job::Kernels { loader, devices } => {
            kernel::on_each(Path::new(&loader), &devices).map_err(anyhow::Error::msg)?;
            json(&())
        }
        Job::Layers { loader, libraries } => json(&hook(Path::new(&loader), libraries)),
        Job::Identify { loader } => json(&identify(Path::new(&loader))),
        Job::CountPlatforms { loader } => json(&count_platforms(Path::new(&loader)).unwrap_or(0)),
        Job::Compiler => json(&ocloc::availability()),
    };
    parent.write_all(format!("\0{MARK}{}\0", answer?).as_bytes())?;
    loop {
        thread::park();
    }
}

/// Opens `loader` as a program would have, so that a driver that asks for one gets no other.
pub(crate) fn open_loader(loader: &Path) {
    open_for_good(loader);
}

/// Settings that choose nothing, since the parent has chosen.
fn neutral_settings() -> Settings {
    let kept =
        ["OCL_ICD_ASSUME_ICD_EXTENSION", "OCL_ICD_FORCE_LEGACY_TERMINATION", "OPENCL_LAYER_PATH"];
    Settings::from_sources(
        &|name| env::var_os(name).filter(|_| kept.contains(&name)),
        None,
        &Vec::new,
    )
}

fn load(library: OsString, purpose: &Purpose) -> Loaded {
    let (settings, location) = (neutral_settings(), Location::default());
    // SAFETY: this process exists to run the library's code.
    let mut discovery = unsafe { Discovery::new(&settings, &location) };
    let verdict = discovery.try_driver(Candidate::of_library(library.into(), purpose.source()));
    let load_ms = Some(verdict.load_time.as_micros() as f64 / 1000.0);
    let refusals = verdict.outcome.as_ref().map(|it| it.refusals.clone()).map_err(Clone::clone);
    let platforms = discovery.platforms.iter_mut().map(describe).collect();
    Loaded { outcome: refusals.map(|refusals| Accepted { platforms, refusals }), load_ms }
}

fn describe(platform: &mut clmux_discovery::Platform) -> Platform {
    platform.ask_for_identities();
    let devices =
        DeviceFacts::of_all(platform).map(|facts| Device { facts, kernel: Kernel::NotTried });
    let about = platform.about.clone();
    let kind = about.kind.to_string();
    Platform { name: about.name, version: about.version, kind, devices: devices.collect() }
}

fn discover(loader: &Path, program: &Program) -> Discovered {
    let (settings, location) = (program.settings(), Location::of(loader));
    // SAFETY: this process exists to run the drivers' code.
    let mut discovery = unsafe { Discovery::new(&settings, &location) };
    discovery.run();
    discovery.platforms.iter_mut().for_each(clmux_discovery::Platform::ask_for_identities);

    let selection = settings.devices.among(&discovery.platforms);
    let platforms = discovery.platforms.iter().map(|platform| Placed {
        driver: platform.driver.to_string(),
        name: platform.about.name.clone(),
        devices: DeviceFacts::of_all(platform)
            .zip(platform.devices.iter().map(|it| selection.takes(it)))
            .collect(),
    });
    let verdicts = discovery.report.verdicts.iter().map(|verdict| {
        (CandidateKey::of(&verdict.candidate), verdict.outcome.as_ref().err().cloned())
    });
    Discovered {
        verdicts: verdicts.collect(),
        platforms: platforms.collect(),
        warnings: warnings::about_selection(&selection),
    }
}

fn hook(loader: &Path, libraries: Vec<OsString>) -> Result<Option<String>, Rejection> {
    // The loader's exports stand for its own table, since a layer may use OpenCL while it starts.
    let exports = open_for_good(loader).map_or(&STUBS, |loader| leak(exports_of(loader)));
    let settings =
        Settings { layers: libraries.into_iter().map(Into::into).collect(), ..neutral_settings() };
    let search = Search::for_layers(&settings);
    // SAFETY: this process exists to run the layers' code.
    let mut chain = unsafe { LayerChain::load(&settings, search, exports) };
    let last = chain.report.verdicts.pop().ok_or(Rejection::NotReached)?;
    last.outcome.map(|layer| layer.name)
}

fn identify(loader: &Path) -> Option<Identity> {
    type GetInfo = unsafe extern "system" fn(u32, usize, *mut u8, *mut usize) -> i32;
    type GetAddress = unsafe extern "system" fn(*const c_char) -> Option<GetInfo>;
    const CL_ICDL_VERSION: u32 = 2;
    const CL_ICDL_NAME: u32 = 3;

    let loader = open_for_good(loader)?;
    let get_info = loader.symbol(c"clGetExtensionFunctionAddress").and_then(|get_address| {
        // SAFETY: the function of that name has this type.
        unsafe { get_address.cast::<GetAddress>()(c"clGetICDLoaderInfoOCLICD".as_ptr()) }
    });
    let text = |query| {
        let mut bytes = [0; 256];
        // SAFETY: `cl_loader_info` gives it this type, and there is room for the answer.
        let status = unsafe { get_info?(query, bytes.len(), bytes.as_mut_ptr(), null_mut()) };
        let text = CStr::from_bytes_until_nul(&bytes).ok().filter(|_| status == 0)?;
        Some(text.to_string_lossy().into_owned())
    };
    let path = loader.file()?;
    Some(Identity {
        file: clmux_os::real_path(&path).ok()?.display().to_string(),
        path: path.display().to_string(),
        name: text(CL_ICDL_NAME),
        version: text(CL_ICDL_VERSION),
    })
}

fn count_platforms(loader: &Path) -> Option<u32> {
    type GetPlatforms = unsafe extern "system" fn(u32, *mut usize, &mut u32) -> i32;
    let (get, mut count) = (open_for_good(loader)?.symbol(c"clGetPlatformIDs")?, 0);
    // SAFETY: the function of that name has this type, and is asked for the count alone.
    (unsafe { get.cast::<GetPlatforms>()(0, null_mut(), &mut count) } == 0).then_some(count)
}

/// Not every loader survives being closed.
fn open_for_good(loader: &Path) -> Option<&'static library::Library> {
    // SAFETY: this process exists to run the library's code.
    Some(Box::leak(Box::new(unsafe { library::open(loader) }.ok()?)))
}
