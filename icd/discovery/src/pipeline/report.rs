//! Every decision of start-up, as plain values. The log and `clmux doctor` both show these.

#![forbid(unsafe_code)]

use std::time::Duration;

use tracing::{info, warn};

use crate::driver::AcceptedDriver;
use crate::files::FileFault;
use crate::platform::PlatformInfo;
use crate::rejection::Rejection;
use crate::search::{Candidate, Place};

pub struct Report<T> {
    pub places: Vec<Place>,
    pub verdicts: Vec<Verdict<T>>,
}

/// How one candidate ended.
pub struct Verdict<T> {
    pub candidate: Candidate,
    pub outcome: Result<T, Rejection>,
    pub load_time: Duration,
}

/// A layer that is hooked.
pub struct HookedLayer {
    /// Its `CL_LAYER_NAME`, if it has one.
    pub name: Option<String>,
    /// Whether it gets `clDeinitLayer` at exit.
    pub finalised: bool,
}

/// What the log says of a candidate that was accepted.
pub trait Accepted {
    const NOUN: &str;
    fn log(&self, candidate: &Candidate, load_time: Duration);
}

impl<T> Default for Report<T> {
    fn default() -> Self {
        Self { places: Vec::new(), verdicts: Vec::new() }
    }
}

/// Entries are logged as they are added, so that the log is whole up to a driver that crashes.
impl<T: Accepted> Report<T> {
    pub(crate) fn add_places(&mut self, places: Vec<Place>) {
        for Place { folder, pattern, found } in &places {
            let folder = folder.display();
            match found {
                Ok(count) => info!("searched {folder} for {pattern}: {count} found"),
                Err(FileFault::Absent) => info!("searched {folder} for {pattern}: no such folder"),
                Err(fault) => warn!("cannot search {folder}: {fault}; remedy: {}", fault.remedy()),
            }
        }
        self.places.extend(places);
    }

    pub(crate) fn add(&mut self, verdict: Verdict<T>) {
        verdict.log();
        self.verdicts.push(verdict);
    }
}

impl<T> Verdict<T> {
    /// The reason for rejection, if the log should warn of it.
    pub fn fault(&self) -> Option<&Rejection> {
        let reason = self.outcome.as_ref().err()?;
        let is_named_twice =
            matches!(reason, Rejection::Duplicate(_)) && !self.candidate.source.is_guess();
        (reason.is_fault() || is_named_twice).then_some(reason)
    }
}

impl<T: Accepted> Verdict<T> {
    pub fn log(&self) {
        let (noun, candidate) = (T::NOUN, &self.candidate);
        match (&self.outcome, self.fault()) {
            (Ok(accepted), _) => accepted.log(candidate, self.load_time),
            (_, Some(fault)) => {
                warn!("refused {noun} {candidate}: {fault}; remedy: {}", fault.remedy())
            }
            (Err(reason), None) => info!("passed over {noun} {candidate}: {reason}"),
        }
    }
}

impl Accepted for AcceptedDriver {
    const NOUN: &str = "driver";

    fn log(&self, candidate: &Candidate, load_time: Duration) {
        for PlatformInfo { name, version, kind } in &self.platforms {
            let microseconds = load_time.as_micros();
            info!(
                "took driver {candidate}: platform \"{name}\", {version}, {kind}, {microseconds} us"
            );
        }
        for fault in &self.refusals {
            warn!("refused part of driver {candidate}: {fault}; remedy: {}", fault.remedy());
        }
    }
}

impl Accepted for HookedLayer {
    const NOUN: &str = "layer";

    fn log(&self, candidate: &Candidate, _load_time: Duration) {
        info!("took layer {candidate}: \"{}\"", self.name.as_deref().unwrap_or_default());
    }
}
