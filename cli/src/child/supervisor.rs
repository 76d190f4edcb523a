//! Running a program under a layer of the kit, and speaking for the processes that die under it.
//!
//! `clmux_kit::supervisor` describes the folder through which the two talk.

use std::env;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CString, OsString, c_char};
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};

use crate::prefix::Prefix;
use crate::{os, text};

/// One of the layers in the prefix.
pub(crate) struct Layer {
    /// The `trace` of `libclmux_trace.so`.
    name: &'static str,
    path: PathBuf,
}

/// How a supervised program ended.
pub(crate) struct Ending {
    status: Result<ExitStatus, u8>,
    /// The program ran, and no process of it started the layer.
    pub(crate) was_unseen: bool,
    has_failed: bool,
}

impl Layer {
    pub(crate) fn find(prefix: &Prefix, name: &'static str) -> Result<Self> {
        let path = prefix.libraries().join(format!("{DLL_PREFIX}clmux_{name}{DLL_SUFFIX}"));
        ensure!(path.is_file(), "{} is missing", path.display());
        Ok(Self { name, path })
    }

    /// Runs `command` with this layer nearest the program, and waits for it.
    pub(crate) fn supervise(&self, mut command: Command) -> Result<Ending> {
        let folder = tempfile::Builder::new().prefix("clmux-").tempdir();
        let folder = folder
            .inspect_err(|error| {
                text::remark(format_args!("a crash will lose the reports: {error}"))
            })
            .ok();
        let path = folder.as_ref().map(|folder| path::absolute(folder.path())).transpose()?;
        command
            .env("OPENCL_LAYERS", self.after_the_users()?)
            .env("CLMUX_SUPERVISOR", path.clone().unwrap_or_default())
            .env(
                format!("CLMUX_SUPERVISOR_{}", self.name.to_uppercase()),
                path.clone().unwrap_or_default(),
            );

        // SAFETY: the command has started no thread.
        let status = unsafe { clmux_os::stand_in_for(&mut command, os::exec) }.map_err(|error| {
            text::remark(format_args!("cannot run {}: {error}", command.get_program().display()));
            if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
        });
        let has = |mark| {
            path.as_ref().map(|folder| folder.join(format!("{}.{mark}", self.name)).exists())
        };
        if let Some(Err(error)) =
            path.as_ref().filter(|_| has("started") == Some(true)).map(|it| self.post_mortem(it))
        {
            text::remark(format_args!("cannot report on processes that died: {error:#}"));
        }
        let was_unseen = status.is_ok() && has("started") == Some(false);
        Ok(Ending { status, was_unseen, has_failed: has("failed") == Some(true) })
    }

    fn after_the_users(&self) -> Result<OsString> {
        let given = env::var_os("OPENCL_LAYERS").unwrap_or_default();
        let mut layers: Vec<_> = env::split_paths(&given).collect();
        layers.retain(|layer| {
            layer.file_name().is_some_and(|name| Some(name) != self.path.file_name())
        });
        layers.push(self.path.clone());
        env::join_paths(layers).context("the layer's path cannot be put in OPENCL_LAYERS")
    }

    /// The layer alone knows how to read what it left.
    fn post_mortem(&self, folder: &Path) -> Result<()> {
        let folder = CString::new(folder.as_os_str().as_encoded_bytes())?;
        // SAFETY: it is our own layer, which runs nothing when it is loaded, and in which the kit
        // gives this name this type.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(&self.path)?);
            library.get::<unsafe extern "system" fn(*const c_char)>(c"clmuxPostMortem")?(
                folder.as_ptr(),
            );
        }
        Ok(())
    }
}

impl Ending {
    /// Ends as the program did, but with `error_code` if the layer found a failure and no signal
    /// ended the program.
    pub(crate) fn exit(self, error_code: Option<u8>) -> ExitCode {
        match (self.status, error_code) {
            (Err(code), _) => code.into(),
            (Ok(status), Some(code)) if self.has_failed && status.code().is_some() => code.into(),
            (Ok(status), _) => clmux_os::end_as(status),
        }
    }
}
