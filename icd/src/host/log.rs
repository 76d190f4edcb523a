//! The `tracing` subscriber: one line per event, to stderr or a file.
//!
//! `tracing-subscriber` will not do in someone else's process: it formats in a thread-local that
//! is gone by the time late destructors call us, and writes under a lock that `fork` can strand.

#![forbid(unsafe_code)]

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::path::{self, PathBuf};

use clmux_discovery::Settings;
use clmux_os as os;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

/// Does nothing unless the settings ask for a log.
pub(crate) fn start(settings: &Settings) {
    if let Some(level) = settings.log.filter(|&level| level != LevelFilter::OFF) {
        let file = settings.log_file.as_ref().and_then(|file| path::absolute(file).ok());
        // If another thread was first, it set up the same log.
        _ = tracing::subscriber::set_global_default(Log { level, file });
    }
}

struct Log {
    level: LevelFilter,
    file: Option<PathBuf>,
}

impl Log {
    /// The file is opened for each line, since a program may close descriptors that it did not open.
    fn write(&self, line: &str) {
        let Some(path) = &self.file else { return os::write_stderr(line) };
        let file = os::without_waiting().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            os::write_stderr(&format!(
                "{} (not written to the log file: {error})\n",
                line.trim_end()
            ));
        }
    }
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() <= self.level
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn event(&self, event: &Event<'_>) {
        let level = event.metadata().level().as_str().to_ascii_lowercase();
        let mut line = OneLine(format!("clmux: {level}: "));
        event.record(&mut line);
        self.write(&(line.0 + "\n"));
    }

    // The loader opens no spans.
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

/// Escapes control characters, so that no file name can forge a line or steer a terminal.
struct OneLine(String);

impl Visit for OneLine {
    fn record_debug(&mut self, _: &Field, value: &dyn fmt::Debug) {
        _ = write!(self, "{value:?}");
    }

    // Our events are messages alone, and the default would link 20 KiB of float formatting.
    fn record_f64(&mut self, _: &Field, _: f64) {}
}

impl fmt::Write for OneLine {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        os::push_escaped(&mut self.0, text);
        Ok(())
    }
}
