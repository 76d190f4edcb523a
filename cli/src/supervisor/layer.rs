//! The layers' libraries.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CString, OsString, c_char};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clmux_discovery::Settings;
use clmux_discovery::search::Search;

use crate::prefix::Prefix;

const POST_MORTEM: &str = "clmuxPostMortem";

fn file_name(name: &str) -> String {
    format!("{DLL_PREFIX}clmux_{name}{DLL_SUFFIX}")
}

/// One of those in the prefix, by the `trace` of `libclmux_trace.so`.
pub(super) fn find(prefix: &Prefix, name: &str) -> Result<PathBuf> {
    let path = prefix.libraries().join(file_name(name));
    ensure!(path.is_file(), "{} is missing", path.display());
    Ok(path)
}

/// `OPENCL_LAYERS`, with `ours` nearest the program.
pub(super) fn list_ending_with(ours: &Path) -> Result<OsString> {
    let given = env::var_os("OPENCL_LAYERS").unwrap_or_default();
    let mut layers: Vec<_> = env::split_paths(&given).collect();
    layers.retain(|layer| layer.file_name().is_some_and(|name| Some(name) != ours.file_name()));
    // Beneath the checker, an outer `clmux trace` would take the checker's calls for the program's.
    let is_tracer = |layer: &mut PathBuf| *layer == ours.with_file_name(file_name("trace"));
    let tracer =
        layers.pop_if(|last| env::var_os("CLMUX_SUPERVISOR_TRACE").is_some() && is_tracer(last));
    layers.push(ours.into());
    layers.extend(tracer);
    env::join_paths(layers).context("the layer's path cannot be put in OPENCL_LAYERS")
}

/// The user's own that were built with the kit. No other is ever loaded into the command.
pub(super) fn others_of_the_kit(ours: &Path) -> Vec<PathBuf> {
    let candidates = Search::for_layers(&Settings::read()).candidates;
    let mut layers = Vec::from_iter(candidates.into_iter().filter_map(|it| it.library.ok()));
    layers.retain(|layer| {
        let has_export =
            |bytes: Vec<u8>| memchr::memmem::find(&bytes, POST_MORTEM.as_bytes()).is_some();
        layer.file_name() != ours.file_name() && fs::read(layer).is_ok_and(has_export)
    });
    layers
}

/// Has a layer report on the processes that could not. It alone knows how to read their journals.
pub(super) fn post_mortem(layer: &Path, mailbox: &Path) -> Result<()> {
    let mailbox = CString::new(mailbox.as_os_str().as_encoded_bytes())?;
    // SAFETY: the user has chosen to run this layer, and the kit gives this name this type.
    unsafe {
        let library = ManuallyDrop::new(libloading::Library::new(layer)?);
        library.get::<unsafe extern "system" fn(*const c_char)>(POST_MORTEM)?(mailbox.as_ptr());
    }
    Ok(())
}
