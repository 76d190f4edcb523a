//! Where records go. Each is one write, so it is whole, and out of the process at once.

#![forbid(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clmux_dispatch::sync::leak;

use crate::lock::Lock;
use crate::os;

/// Tells the user of a trouble with the trace itself.
pub(crate) fn complain(message: &str) {
    if let Ok(stderr) = os::private_stderr() {
        _ = os::without_signals(|| {
            write_all(&stderr, format!("clmux: trace: {message}\n").as_bytes())
        });
    }
}

/// An open file, shared with forked children, that is given up at its first error.
pub(crate) struct Sink {
    file: File,
    name: String,
    pub(crate) is_regular: bool,
    may_raise_signal: bool,
    is_broken: AtomicBool,
}

impl Sink {
    pub(crate) fn open(path: &Path, options: &OpenOptions) -> Result<&'static Self, String> {
        Self::new(format!("{path:?}"), options.open(path).map(os::out_of_the_way))
    }

    fn new(name: String, file: io::Result<File>) -> Result<&'static Self, String> {
        let file = file.map_err(|error| format!("cannot write {name}: {error}"))?;
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let may_raise_signal = !is_regular || os::limits_file_size();
        Ok(leak(Self {
            file,
            name,
            is_regular,
            may_raise_signal,
            is_broken: AtomicBool::new(false),
        }))
    }

    pub(crate) fn try_to(&self, work: impl FnOnce(&File) -> io::Result<()>) -> Result<(), String> {
        let work = || work(&self.file);
        let result = if self.may_raise_signal { os::without_signals(work) } else { work() };
        result.map_err(|error| format!("cannot write {}: {error}", self.name))
    }

    /// The program goes on whatever happens here.
    pub(crate) fn record(&self, work: impl FnOnce(&File) -> io::Result<()>) {
        if !self.is_broken.load(Relaxed)
            && let Err(reason) = self.try_to(work)
            && !self.is_broken.swap(true, Relaxed)
        {
            complain(&format!("{reason}; the trace ends here"));
        }
    }
}

/// The text of the trace. A file is only ever appended to, so processes can share it.
pub(crate) struct Output {
    sink: &'static Sink,
    turn: Lock<()>,
}

impl Output {
    pub(crate) fn open(path: Option<&Path>) -> Result<Self, String> {
        let sink = match path {
            Some(path) => Sink::open(path, File::options().append(true).create(true)),
            None => Sink::new("to stderr".into(), os::private_stderr()),
        };
        Ok(Self { sink: sink?, turn: Lock::default() })
    }

    pub(crate) fn for_child(&self) -> Self {
        Self { sink: self.sink, turn: Lock::default() }
    }

    pub(crate) fn write(&self, text: &str) {
        let write = || self.sink.record(|file| write_all(file, text.as_bytes()));
        // The system keeps a write to a regular file whole, but splits a long one to a pipe.
        if self.sink.is_regular { write() } else { self.turn.with(|()| write()) }
    }
}

/// Unlike `Write::write_all`, it bears with a program that has made stderr non-blocking.
fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
