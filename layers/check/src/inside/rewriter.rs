//! Having the command rewrite a source, and answering its questions about the driver.

use std::ffi::CString;
use std::path::{Path, PathBuf};

use clmux_check_protocol::{
    Macros, Options, Probe, Reason, Reply, Request, Rewritten, VARIABLE, Warning,
};
use clmux_kit::args::BuildProgram;
use clmux_kit::cl::*;
use clmux_kit::{Address, Callback, Context, Device, Driver, Kernel, Program, Retained, settings};
use clmux_state::{Build, Source};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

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

    pub(super) fn rewrite(
        &self,
        builder: Builder<'_>,
        request: &mut Request,
    ) -> Result<(Result<Rewritten, Reason>, Vec<Warning>), Reason> {
        let socket = self.socket.as_deref().ok_or(Reason::NoCommand)?;
        let key =
            (*builder.devices.first().ok_or(Reason::NotBuilt)?, request.options.others.clone());
        for _ in 0..MOST_ROUNDS {
            request.macros = self.macros.lock().get(&key).cloned().unwrap_or_default();
            match exchange(socket, request)? {
                Reply::Done { rewritten, warnings } => return Ok((rewritten, warnings)),
                Reply::Ask(probe) => {
                    let answers = builder.answer(&probe, &request.options).ok_or(Reason::Macros)?;
                    self.macros.lock().entry(key.clone()).or_default().extend(answers);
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

#[cfg(unix)]
fn exchange(socket: &Path, request: &Request) -> Result<Reply, Reason> {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    /// The command limits clang's own time, but a header may be a pipe that nobody writes to.
    const PATIENCE: Duration = Duration::from_secs(120);

    let mut line = serde_json::to_vec(request).map_err(|_| Reason::Options)?;
    line.push(b'\n');
    let mut stream = UnixStream::connect(socket).map_err(|_| Reason::NoCommand)?;
    let mut reply = Vec::new();
    let sent = clmux_kit::without_signals(|| {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(&line)
    });
    // A rewriter that has passed its limits is killed, and says nothing.
    sent.and_then(|()| stream.read_to_end(&mut reply)).map_err(|_| Reason::TooLarge)?;
    serde_json::from_slice(&reply).map_err(|_| Reason::TooLarge)
}

#[cfg(not(unix))]
fn exchange(_: &Path, _: &Request) -> Result<Reply, Reason> {
    Err(Reason::NoCommand)
}
