//! Having the command rewrite a source, and answering its questions about the driver.

use std::ffi::CString;
use std::path::PathBuf;

use clmux_check_protocol::{
    Macros, Options, Probe, Reason, Reply, Request, Rewritten, VARIABLE, Warning,
};
use clmux_kit::args::BuildProgram;
use clmux_kit::cl::*;
use clmux_kit::{Address, Callback, Context, Device, Driver, Kernel, Program, Retained, settings};
use clmux_state::{Build, Source};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::exchange::Exchange;

/// Each answer of the driver's may lead into another header.
const MOST_ROUNDS: usize = 16;

pub(super) struct Rewriter {
    socket: Option<PathBuf>,
    /// For each device, under each set of options.
    macros: Mutex<FxHashMap<(Device, Vec<String>), Macros>>,
}

/// Where a program of the layer's own is built.
#[derive(Clone, Copy)]
pub(super) struct Builder<'a> {
    pub(super) driver: Driver,
    pub(super) context: Context,
    pub(super) devices: &'a [Device],
}

pub(super) struct Built {
    pub(super) program: Retained<Program>,
    pub(super) kernels: FxHashMap<String, Retained<Kernel>>,
}

impl Rewriter {
    pub(super) fn from_environment() -> Self {
        Self { socket: settings::path(VARIABLE), macros: Mutex::default() }
    }

    /// Sends it with what is known of the macros of `device`, and does not wait.
    pub(super) fn send(&self, device: Device, request: &mut Request) -> Result<Exchange, Reason> {
        let socket = self.socket.as_deref().ok_or(Reason::NoCommand)?;
        let key = (device, request.options.others.clone());
        request.macros = self.macros.lock().get(&key).cloned().unwrap_or_default();
        Exchange::begin(socket, request)
    }

    /// Waits for the end of a request that was sent for the builder's first device.
    pub(super) fn finish(
        &self,
        builder: Builder<'_>,
        request: &mut Request,
        mut exchange: Exchange,
    ) -> Result<(Result<Rewritten, Reason>, Vec<Warning>), Reason> {
        let device = builder.devices[0];
        for _ in 0..MOST_ROUNDS {
            match exchange.reply()? {
                Reply::Done { rewritten, warnings } => return Ok((rewritten, warnings)),
                Reply::Ask(probe) => {
                    let answers = builder.answer(&probe, &request.options).ok_or(Reason::Macros)?;
                    let key = (device, request.options.others.clone());
                    self.macros.lock().entry(key).or_default().extend(answers);
                    exchange = self.send(device, request)?;
                }
            }
        }
        Err(Reason::Macros)
    }
}

impl Builder<'_> {
    pub(super) fn build(self, source: &str, options: &Options) -> Option<Built> {
        let Self { driver, context, devices } = self;
        let options = [Build::DESCRIBING, options.others.join(" ").as_bytes()].concat();
        let program =
            driver.program_from(context, &[Source::MARK, source.as_bytes()].concat()).ok()?;
        let built = driver.call(BuildProgram {
            program: *program,
            num_devices: devices.len() as u32,
            device_list: devices.into(),
            options: CString::new(options).ok()?.as_c_str().into(),
            pfn_notify: Callback::NULL,
            user_data: Address::NULL,
        });
        built.result().ok()?;
        let mut kernels = FxHashMap::default();
        for kernel in driver.kernels_in(*program).ok()? {
            kernels.insert(driver.info_text(*kernel, CL_KERNEL_FUNCTION_NAME).ok()?, kernel);
        }
        Some(Built { program, kernels })
    }

    fn answer(self, probe: &Probe, options: &Options) -> Option<Macros> {
        probe.answers(self.build(&probe.source(), options)?.kernels.into_keys().collect())
    }
}
