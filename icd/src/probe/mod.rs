//! `CLMUX_PROBE`: trying a driver in a child process before loading it here.
//!
//! The child is `clmux probe ROLE LIBRARY`. It answers on stdout, since its exit status proves
//! nothing: a driver may call `exit(0)`, and the program may reap children that are not its own.

mod cache;
mod child;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cache::Cache;
pub use child::{end_with_the_parent, serve};
use tracing::{debug, warn};

use crate::search::Source;
use crate::{Home, Rejection, Settings, os};

/// What the child writes before it loads the driver, and after; the second is followed by the
/// path of the driver's file and a NUL. The driver's own output may come in between.
const BEGUN: &[u8] = b"\0clmux probe: begun\0";
const SURVIVED: &[u8] = b"\0clmux probe: survived\0";

/// How often to look whether the child has died while a descendant keeps the pipe open.
const GLANCE: Duration = Duration::from_millis(50);
/// How much of the child's output is kept.
const TAIL: usize = 16 * 1024;

/// The `ROLE` for a library named by `source`: the back end alone may be a plain library.
fn role(source: &Source) -> &'static str {
    if source.admits_plain() { "backend" } else { "driver" }
}

pub(crate) struct Prober<'a> {
    command: PathBuf,
    timeout: Duration,
    cache: Option<Cache<'a>>,
}

enum Answer {
    Survived(PathBuf),
    Ended,
    Silent,
}

impl<'a> Prober<'a> {
    pub(crate) fn if_wanted(settings: &'a Settings, home: &Home) -> Option<Self> {
        if !settings.probe {
            return None;
        }
        let Some(command) = home.command().filter(|command| command.is_file()) else {
            warn!(
                "drivers are not probed: this library's prefix has no bin/clmux; remedy: install the command"
            );
            return None;
        };
        let cache = settings.cache_folder.as_deref().map(Cache::new);
        Some(Self { command, timeout: settings.probe_timeout, cache })
    }

    /// Refuses a library that ends or stalls the child. If the child cannot try it, it passes.
    pub(crate) fn vet(&self, library: &Path, source: &Source) -> Result<(), Rejection> {
        if self.cache.as_ref().is_some_and(|cache| cache.vouches_for(library)) {
            return Ok(());
        }
        debug!("probing {}", library.display());
        let unable = |cause: &dyn std::fmt::Display| {
            let (library, command) = (library.display(), self.command.display());
            warn!("{library} is not probed: {command}: {cause}; remedy: reinstall the command");
        };
        let Ok(mut child) = self.spawn(library, source).inspect_err(|error| unable(error)) else {
            return Ok(());
        };
        let (begun, answer) = listen(&mut child, Instant::now() + self.timeout);
        let status = os::end_family(child);
        match answer {
            Answer::Survived(file) => {
                self.cache.iter().for_each(|cache| cache.record(library, &file))
            }
            Answer::Ended if !begun => unable(&"it does not answer"),
            Answer::Ended => {
                return Err(Rejection::Died(status.map_or("crashed or exited".into(), |status| {
                    match os::exit_code(status) {
                        Some(code) => format!("exited with status {code}"),
                        None => format!("crashed ({status})"),
                    }
                })));
            }
            Answer::Silent => return Err(Rejection::Hung(self.timeout)),
        }
        Ok(())
    }

    /// The child watches its stdin, and ends itself if we die first.
    fn spawn(&self, library: &Path, source: &Source) -> io::Result<Child> {
        let mut command = Command::new(&self.command);
        command.args(["probe", role(source), "--"]).arg(library);
        // A driver that calls a loader there gets no platforms, as it will here, and starts no probe.
        command.envs([("CLMUX_DRIVERS", "!*"), ("CLMUX_PROBE", "0"), ("CLMUX_LOG", "off")]);
        os::spawn_family(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))
    }
}

/// Whether the child got as far as the driver, and what came of it.
fn listen(child: &mut Child, deadline: Instant) -> (bool, Answer) {
    let Some(mut pipe) = child.stdout.take() else { return (false, Answer::Ended) };
    let (mut begun, mut heard, mut chunk) = (false, Vec::new(), [0; 4096]);
    while let Some(time_left) = deadline.checked_duration_since(Instant::now()) {
        let ended = !matches!(child.try_wait(), Ok(None));
        if os::await_output(&pipe, if ended { Duration::ZERO } else { time_left.min(GLANCE) }) {
            match pipe.read(&mut chunk) {
                Ok(0) => return (begun, Answer::Ended),
                Ok(count) => heard.extend(&chunk[..count]),
                Err(_) => {}
            }
        } else if ended {
            return (begun, Answer::Ended);
        }
        begun |= after(BEGUN, &heard).is_some();
        if let Some(rest) = after(SURVIVED, &heard)
            && let Some(end) = rest.iter().position(|&byte| byte == 0)
        {
            return (true, Answer::Survived(os::path_from_bytes(&rest[..end])));
        }
        heard.drain(..heard.len().saturating_sub(TAIL));
    }
    (begun, Answer::Silent)
}

fn after<'a>(mark: &[u8], bytes: &'a [u8]) -> Option<&'a [u8]> {
    bytes
        .windows(mark.len())
        .position(|window| window == mark)
        .map(|start| &bytes[start + mark.len()..])
}
