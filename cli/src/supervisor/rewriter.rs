//! The socket at which the checker has its programs' sources rewritten.
//!
//! Each request gets a child of its own, so a source that is too much for clang ends only that.

use std::io::{self, BufRead, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::thread;

use anyhow::{Result, anyhow};
use clmux_check_instrument::{Clang, answer, refusal};
use clmux_check_protocol::{Reason, Request, VARIABLE};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::os;

const LIMITS: [(Resource, u64); 3] =
    [(Resource::Cpu, 10), (Resource::Data, 2 << 30), (Resource::Core, 0)];
/// The tree of a long sum is as deep as that is long.
const STACK: usize = 256 << 20;

pub(super) struct Rewriter {
    listener: UnixListener,
    folder: PathBuf,
}

/// Rewrite the source that stdin asks for
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where rewritten sources are kept
    folder: PathBuf,
}

impl Rewriter {
    /// Without one, the checker says why it does not look inside kernels.
    pub(super) fn open(folder: Option<&Path>, command: &mut Command) -> Option<Self> {
        command.env_remove(VARIABLE);
        let (folder, socket) = (folder?.to_owned(), folder?.join("rewriter"));
        let listener = UnixListener::bind(&socket).ok()?;
        command.env(VARIABLE, socket);
        Some(Self { listener, folder })
    }

    /// Starts a thread, so it comes after the program has been started.
    pub(super) fn listen(self) {
        _ = thread::Builder::new().spawn(move || {
            for stream in self.listener.incoming().map_while(Result::ok) {
                let folder = self.folder.clone();
                _ = thread::Builder::new().spawn(move || serve(stream, &folder));
            }
        });
    }
}

fn serve(stream: UnixStream, folder: &Path) -> io::Result<()> {
    let mut child = Command::new(os::own_executable()?)
        .arg("rewrite")
        .arg(folder)
        .stdin(OwnedFd::from(stream.try_clone()?))
        .stdout(OwnedFd::from(stream))
        .stderr(Stdio::null())
        // A program may take Ctrl-C and go on.
        .process_group(0)
        .spawn()?;
    child.wait().map(drop)
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    for (resource, most) in LIMITS {
        let most = Some(getrlimit(resource).maximum.map_or(most, |given| given.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    let reply = match Clang::find() {
        Some(clang) => thread::Builder::new()
            .stack_size(STACK)
            .spawn(move || answer(&clang, &request, &args.folder))?
            .join()
            .map_err(|_| anyhow!("the rewriter has failed"))?,
        None => serde_json::to_vec(&refusal(Reason::NoClang))?,
    };
    io::stdout().write_all(&reply)?;
    Ok(ExitCode::SUCCESS)
}
