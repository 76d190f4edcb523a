//! The loader's side of a probe. The child is `clmux probe ROLE LIBRARY`.

use std::ffi::OsStr;
use std::mem;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clmux_os::{ChildFailure, Invocation, path_from_bytes, supervise};
use tracing::{debug, warn};

use super::cache::Cache;
use crate::rejection::Rejection;
use crate::search::{Location, Source};
use crate::settings::Settings;

/// The records that the child writes before it loads the driver, and after. The second is followed
/// by one with the path of the driver's file.
pub(crate) const BEGUN: &[u8] = b"clmux probe: begun";
pub(crate) const SURVIVED: &[u8] = b"clmux probe: survived";

/// The `ROLE` for a library named by `source`: the back end alone may be a plain library.
pub(crate) fn role(source: &Source) -> &'static str {
    if source.admits_plain() { "backend" } else { "driver" }
}

pub(crate) struct Prober<'a> {
    command: PathBuf,
    timeout: Duration,
    cache: Option<Cache<'a>>,
}

impl<'a> Prober<'a> {
    pub(crate) fn if_wanted(settings: &'a Settings, location: &Location) -> Option<Self> {
        if !settings.probe {
            return None;
        }
        let Some(command) = location.command().filter(|command| command.is_file()) else {
            warn!(
                "drivers are not probed: this library's prefix has no bin/clmux; remedy: install the command"
            );
            return None;
        };
        let cache = settings.cache_folder.as_deref().map(Cache::new);
        Some(Self { command, timeout: settings.probe_timeout, cache })
    }

    /// Refuses a library that ends or stalls the child. If the child cannot try it, it passes.
    pub(crate) fn check(&self, library: &Path, source: &Source) -> Result<(), Rejection> {
        if self.cache.as_ref().is_some_and(|cache| cache.has_passed(library)) {
            return Ok(());
        }
        debug!("probing {}", library.display());
        let arguments =
            [OsStr::new("probe"), role(source).as_ref(), "--".as_ref(), library.as_ref()];
        // A driver that calls a loader there gets no platforms, as it will here, and starts no probe.
        let variables = [
            ("CLMUX_DRIVERS", "!*"),
            ("CLMUX_PROBE", "0"),
            ("CLMUX_LOG", "off"),
            ("CLMUX_TRANSCRIPT", ""),
        ];
        let variables = &variables.map(|(name, value)| (name, value.as_ref()));
        let child = Invocation { program: &self.command, arguments: &arguments, variables };
        let (mut has_begun, mut has_survived) = (false, false);
        let answer = supervise(&child, self.timeout, |record| {
            has_begun |= record == BEGUN;
            mem::replace(&mut has_survived, record == SURVIVED).then(|| path_from_bytes(record))
        });
        let cause = match answer {
            Ok(file) => {
                self.cache.iter().for_each(|cache| cache.record(library, &file));
                return Ok(());
            }
            Err(ChildFailure::NotStarted(error)) => error,
            Err(ChildFailure::Died { .. }) if !has_begun => "it does not answer".into(),
            Err(failure) => return Err(failure.into()),
        };
        let (library, command) = (library.display(), self.command.display());
        warn!("{library} is not probed: {command}: {cause}; remedy: reinstall the command");
        Ok(())
    }
}
