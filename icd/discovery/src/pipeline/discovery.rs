//! The pipeline: candidates → loaded drivers → ordered platforms.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use clmux_dispatch::Lifetime;
use clmux_os::Binding;
use tracing::debug;

use super::report::{Report, Verdict};
use super::transcript;
use crate::driver::{AcceptedDriver, AdoptOptions, Driver, TABLE, library};
use crate::platform::{DriverKind, Handle, Platform, Precedence};
use crate::probe::Prober;
use crate::rejection::Rejection;
use crate::search::{Candidate, Location, Search, Source};
use crate::settings::Settings;
use crate::system::BACKING_NAME;

/// Loads drivers into this process. All that gave a sign of being one stay for its life.
pub struct Discovery<'a> {
    pub report: Report<AcceptedDriver>,
    pub platforms: Vec<Platform>,
    settings: &'a Settings,
    location: &'a Location,
    prober: Option<Prober<'a>>,
    /// The libraries and platforms met so far, each with what named it first.
    libraries: BTreeMap<usize, String>,
    handles: BTreeMap<usize, String>,
}

impl<'a> Discovery<'a> {
    /// # Safety
    /// The methods of the result load the libraries that the settings lead to, and run their code.
    pub unsafe fn new(settings: &'a Settings, location: &'a Location) -> Self {
        let (report, platforms, libraries, handles) = Default::default();
        let prober = Prober::if_wanted(settings, location);
        Self { report, platforms, settings, location, prober, libraries, handles }
    }

    /// Tries every candidate, and puts the platforms in order.
    pub fn run(&mut self) {
        self.load_all();
        self.settings.ordering().apply(&mut self.platforms);
    }

    /// Tries every candidate, and leaves the platforms in the order found.
    pub fn load_all(&mut self) {
        if let Some(file) = &self.settings.transcript {
            transcript::note_start(file);
        }
        // A plain back end stands alone, so a named one is tried before anything else is loaded.
        if self.settings.backend.is_some() {
            self.find_backing_library();
        }
        if !self.has_sole_back_end() {
            let backing = self.platforms.len();
            let search = Search::for_drivers(self.settings, self.location);
            self.report.add_places(search.places);
            search.candidates.into_iter().for_each(|candidate| _ = self.try_driver(candidate));
            self.platforms.rotate_left(backing);
        }
        if self.settings.backend.is_none() {
            self.find_backing_library();
            if self.platforms.is_empty()
                && let Some(library) =
                    self.settings.last_resort.clone().filter(|file| file.exists())
            {
                self.try_driver(Candidate::of_library(library, Source::LastResort));
            }
        }
    }

    /// Whether a plain library gave the platforms.
    pub fn has_sole_back_end(&self) -> bool {
        self.platforms.iter().any(|platform| platform.about.kind == DriverKind::Plain)
    }

    /// Loads one candidate, and adds its platforms.
    pub fn try_driver(&mut self, candidate: Candidate) -> &Verdict<AcceptedDriver> {
        let started = Instant::now();
        let outcome = self.load(&candidate);
        self.transcribe(&candidate, Some(&outcome));
        self.report.add(Verdict { candidate, outcome, load_time: started.elapsed() });
        &self.report.verdicts[self.report.verdicts.len() - 1]
    }

    /// Tries what may be the backing library, up to the first that is one.
    pub fn find_backing_library(&mut self) {
        let search = Search::for_own_backing(self.settings, self.location);
        self.report.add_places(search.places);
        if self.try_until_found(search.candidates) || self.settings.backend.is_some() {
            return;
        }
        // Whoever sets OCL_ICD_VENDORS, and gets a platform by it, wants none of the system's,
        // unless it names clmux, which stands for the backing library wherever that is.
        let names_us = self.report.verdicts.iter().any(|verdict| {
            matches!(verdict.outcome, Err(Rejection::ForOtherLoaders | Rejection::Ourselves))
        });
        let by_variable = !self.settings.vendors.is_empty() && !names_us;
        if by_variable && self.platforms.iter().any(|platform| platform.precedence.sortable) {
            debug!(
                "not looking for {BACKING_NAME} on the system path: OCL_ICD_VENDORS gave a platform"
            );
        } else {
            self.try_until_found(Search::for_system_backing(self.location));
        }
    }

    fn try_until_found(&mut self, candidates: Vec<Candidate>) -> bool {
        candidates.into_iter().any(|candidate| {
            let outcome = &self.try_driver(candidate).outcome;
            matches!(outcome, Ok(_) | Err(Rejection::NoPlatforms | Rejection::Duplicate(_)))
        })
    }

    fn load(&mut self, candidate: &Candidate) -> Result<AcceptedDriver, Rejection> {
        let rank = self.settings.drivers.rank(&candidate.name)?;
        let name = candidate.library.as_ref().map_err(Clone::clone)?;
        if candidate.source == Source::SystemPath {
            check_system_backing(name)?;
        }
        if let Some(prober) = &self.prober {
            prober.check(name, &candidate.source)?;
        }
        debug!("loading {candidate}");
        self.transcribe(candidate, None);
        let is_deep = self.settings.deep_bound.includes(&candidate.name);
        let binding = if is_deep { Binding::Deep } else { Binding::Usual };
        // SAFETY: whoever made the `Discovery` accepted that the library's code runs.
        let library =
            unsafe { library::open_with(name, binding) }.map_err(|rejection| match rejection {
                // Most machines have none, which needs no explaining.
                Rejection::Missing(_) | Rejection::WrongArchitecture(_)
                    if candidate.source == Source::SystemPath =>
                {
                    Rejection::NoBackingLibrary
                }
                other => other,
            })?;
        if let Some(first) = self.libraries.get(&library.identity()) {
            return Err(Rejection::Duplicate(first.clone()));
        }
        let mut driver = Driver::recognise(&library, &candidate.source)?;
        self.libraries.insert(library.identity(), candidate.source.to_string());

        let options = AdoptOptions {
            name: &candidate.name,
            precedence: Precedence { rank, sortable: candidate.source != Source::Filenames },
            lifetime: Lifetime::Process,
            assume_icd_extension: self.settings.assume_icd_extension,
        };
        let accepted = driver.adopt_all(&options, |handle| self.claim(handle, &candidate.source));
        // Once called, a driver may have threads and handlers that outlive a `dlclose`.
        library.pin();
        let (platforms, accepted) = accepted?;
        let is_ordered_by_system = matches!(candidate.source, Source::Registry(_));
        let marked = platforms.into_iter().map(|it| Platform { is_ordered_by_system, ..it });
        self.platforms.extend(marked);
        Ok(accepted)
    }

    fn transcribe(
        &self,
        candidate: &Candidate,
        outcome: Option<&Result<AcceptedDriver, Rejection>>,
    ) {
        if let Some(file) = &self.settings.transcript {
            transcript::note_candidate(file, candidate, outcome);
        }
    }

    fn claim(&mut self, handle: Handle, source: &Source) -> Result<(), Rejection> {
        let address = handle.as_ptr().addr();
        match self.handles.get(&address) {
            Some(first) if address != 0 => Err(Rejection::Duplicate(first.clone())),
            _ => Ok(_ = self.handles.insert(address, source.to_string())),
        }
    }
}

/// Refuses an ordinary OpenGL ES library by its file. To load it would take longer than all the
/// rest of start-up, and would run its constructors in every program.
pub fn check_system_backing(file: &Path) -> Result<(), Rejection> {
    match library::may_export(file, TABLE) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Rejection::NoTable),
        Err(Rejection::WrongArchitecture(_)) => Err(Rejection::NoBackingLibrary),
        Err(rejection) => Err(rejection),
    }
}
