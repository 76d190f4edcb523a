//! Where records go. Each is one write, so it is whole, and out of the process at once.

#![forbid(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{process, thread};

use clmux_dispatch::sync::{AtomicRef, leak};
use clmux_os::{ByteLock, expand_file_name};
use parking_lot::Mutex;

use super::commands;
use crate::os;

/// The stderr that the program had when the layer started.
static STDERR: OnceLock<Option<os::FileId>> = OnceLock::new();

/// A copy of stderr, unless the program has since put a file of its own there.
fn original_stderr() -> io::Result<File> {
    let file = os::copy_of_stderr()?;
    let id = Some(os::file_id(&file)?);
    if *STDERR.get_or_init(|| id) == id {
        Ok(file)
    } else {
        Err(io::Error::other("the program has closed it"))
    }
}

pub(crate) fn note_stderr() {
    STDERR.get_or_init(|| os::file_id(&os::copy_of_stderr().ok()?).ok());
}

/// Tells the user, on stderr, of a trouble with the layer itself.
pub fn complain(message: &str) {
    let name = commands::layer_name().replacen("clmux ", "clmux: ", 1);
    if let Ok(stderr) = original_stderr() {
        _ = os::without_signals(|| write_all(&stderr, format!("{name}: {message}\n").as_bytes()));
    }
}

/// The same, unless that could mean waiting for a reader.
pub(crate) fn complain_at_once(message: &str) {
    if original_stderr().is_ok_and(|stderr| os::has_room(&stderr)) {
        complain(message);
    }
}

/// A file, or stderr, that a layer writes to.
///
/// A write never raises a signal, and never lands in a file that the program has opened in its
/// place. At the first error the layer says so once and gives the output up.
///
/// ```
/// # use clmux_kit::{Output, settings};
/// # fn start() -> Result<(), String> {
/// let output = Output::open(settings::path("MY_LAYER_FILE").as_deref())?;
/// output.write("started\n");
/// # Ok(())
/// # }
/// ```
pub struct Output {
    /// Absolute, and with its `%p` and `%r`.
    pattern: Option<PathBuf>,
    path: Option<PathBuf>,
    /// How it is named in messages.
    name: String,
    options: OpenOptions,
    /// Never closed: the number may have become the program's.
    file: AtomicRef<File>,
    id: os::FileId,
    is_regular: bool,
    may_raise_signal: bool,
    is_broken: AtomicBool,
    /// The system keeps a write to a regular file whole, but splits a long one to a pipe.
    writing: Mutex<()>,
}

impl Output {
    /// Appends to a file, which processes can share, or with no path writes to stderr. In the
    /// file's name `%p` becomes the process, `%r` its MPI rank, and `%%` a percent sign.
    pub fn open(path: Option<&Path>) -> Result<Self, String> {
        Self::with_options(path, File::options().append(true).clone())
    }

    /// As [`Self::open`], for a path that [`Self::path`] gave, in which `%` means nothing.
    pub fn open_exactly(path: Option<&Path>) -> Result<Self, String> {
        Self::at(path.map(Into::into), None, File::options().append(true).clone())
    }

    /// Opens a regular file that is to be changed with [`Self::edit`].
    pub fn open_to_edit(path: &Path) -> Result<Self, String> {
        let output =
            Self::with_options(Some(path), File::options().read(true).write(true).clone())?;
        if output.is_regular {
            Ok(output)
        } else {
            Err(output.failure(&io::Error::other("it is not a regular file")))
        }
    }

    fn with_options(pattern: Option<&Path>, options: OpenOptions) -> Result<Self, String> {
        Self::at(pattern.map(|pattern| expand_file_name(pattern, process::id())), pattern, options)
    }

    fn at(
        path: Option<PathBuf>,
        pattern: Option<&Path>,
        options: OpenOptions,
    ) -> Result<Self, String> {
        let name = path.as_ref().map_or("to stderr".into(), |path| format!("{path:?}"));
        let open = || {
            let file = path
                .as_ref()
                .map_or_else(original_stderr, |path| options.clone().create(true).open(path))?;
            let absolute = |path: Option<&Path>| path.map(path::absolute).transpose();
            let kind = (os::file_id(&file)?, file.metadata().is_ok_and(|it| it.is_file()));
            if let Some(path) = path.as_deref().filter(|_| kind.1) {
                await_command(&file, path)?;
            }
            Ok((kind, os::out_of_the_way(file), absolute(pattern)?, absolute(path.as_deref())?))
        };
        let ((id, is_regular), file, pattern, path) =
            open().map_err(|error: io::Error| format!("cannot write {name}: {error}"))?;
        Ok(Self {
            pattern,
            path,
            name,
            options,
            file: AtomicRef::new(leak(file)),
            id,
            is_regular,
            may_raise_signal: !is_regular || os::limits_file_size(),
            is_broken: AtomicBool::new(false),
            writing: Mutex::new(()),
        })
    }

    /// The output of a forked child: the same file, or its own if the name has `%p`.
    pub fn for_child(&self) -> Result<Self, String> {
        let path = self.pattern.as_deref().map(|pattern| expand_file_name(pattern, process::id()));
        if path.is_some() && path != self.path {
            return Self::with_options(self.pattern.as_deref(), self.options.clone());
        }
        Ok(Self {
            pattern: self.pattern.clone(),
            path: self.path.clone(),
            name: self.name.clone(),
            options: self.options.clone(),
            file: self.file.get().map_or(AtomicRef::none(), AtomicRef::new),
            is_broken: AtomicBool::new(self.is_broken.load(Relaxed)),
            writing: Mutex::new(()),
            ..*self
        })
    }

    /// The file's absolute path, or `None` for stderr.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Writes a record.
    pub fn write(&self, text: &str) {
        let _writing = (!self.is_regular).then(|| self.writing.lock());
        self.record(|| write_all(self.checked_file()?, text.as_bytes()));
    }

    /// Lets `work` change the file, while other threads and processes are kept out.
    pub fn edit(&self, work: impl FnOnce(&File) -> io::Result<()>) {
        self.record(|| self.locked(work));
    }

    /// As [`Self::edit`], but an error is the caller's to report.
    pub fn try_edit(&self, work: impl FnOnce(&File) -> io::Result<()>) -> Result<(), String> {
        self.attempt(|| self.locked(work))
    }

    fn locked(&self, work: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let (_writing, file) = (self.writing.lock(), self.checked_file()?);
        // A file system without locks still serves a single process.
        ByteLock::EDITING.lock(file);
        let result = work(file);
        ByteLock::EDITING.unlock(file);
        result
    }

    /// A program that closes all its descriptors, as daemons do, may get our number for a file
    /// of its own.
    fn checked_file(&self) -> io::Result<&'static File> {
        let is_ours = |file: &File| os::file_id(file).is_ok_and(|id| id == self.id);
        if let Some(file) = self.file.get().filter(|file| is_ours(file)) {
            return Ok(file);
        }
        let file = match &self.path {
            Some(path) => os::open_without_waiting(path, &self.options)?,
            None => original_stderr()?,
        };
        if !is_ours(&file) {
            return Err(io::Error::other("the program has closed it"));
        }
        let file = leak(os::out_of_the_way(file));
        self.file.set(file);
        Ok(file)
    }

    /// The program goes on whatever happens here.
    fn record(&self, work: impl FnOnce() -> io::Result<()>) {
        if !self.is_broken.load(Relaxed)
            && let Err(reason) = self.attempt(work)
            && !self.is_broken.swap(true, Relaxed)
        {
            complain(&format!("{reason}; the output ends here"));
        }
    }

    fn attempt(&self, work: impl FnOnce() -> io::Result<()>) -> Result<(), String> {
        if self.may_raise_signal { os::without_signals(work) } else { work() }
            .map_err(|error| self.failure(&error))
    }

    fn failure(&self, error: &io::Error) -> String {
        format!("cannot write {}: {error}", self.name)
    }
}

/// The command empties a file only once the program has started, and holds this lock until then.
fn await_command(file: &File, path: &Path) -> io::Result<()> {
    if commands::is_foreign(path) {
        return Err(io::Error::other("it holds something else"));
    }
    ByteLock::EDITING.lock(file);
    let emptied = match commands::take_stale_mark(path) {
        // On Windows, a file that is open for appending cannot be cut.
        true => File::create(path).map(drop),
        false => Ok(()),
    };
    ByteLock::EDITING.unlock(file);
    emptied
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
                thread::sleep(Duration::from_millis(1));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
