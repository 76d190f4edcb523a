//! The pipeline: candidates → loaded drivers → ordered platforms.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use clmux_dispatch::Tenure;
use tracing::debug;

use crate::driver::{Driver, Terms};
use crate::os::{self, Library, LoadError};
use crate::platform::Precedence;
use crate::probe::Prober;
use crate::report::{Report, TakenDriver, Verdict};
use crate::search::{Candidate, Search, Source};
use crate::{Handle, Home, Kind, Platform, Rejection, Settings, library, order};

/// Loads drivers into this process. All that gave a sign of being one stay for its life.
pub struct Discovery<'a> {
    pub report: Report<TakenDriver>,
    pub platforms: Vec<Platform>,
    settings: &'a Settings,
    home: &'a Home,
    prober: Option<Prober<'a>>,
    /// The libraries and platforms met so far, each with what named it first.
    libraries: BTreeMap<usize, String>,
    handles: BTreeMap<usize, String>,
}

impl<'a> Discovery<'a> {
    /// # Safety
    /// The methods of the result load the libraries that the settings lead to, and run their code.
    pub unsafe fn new(settings: &'a Settings, home: &'a Home) -> Self {
        let (report, platforms, libraries, handles) = Default::default();
        let prober = Prober::if_wanted(settings, home);
        Self { report, platforms, settings, home, prober, libraries, handles }
    }

    /// Tries every candidate, and puts the platforms in order.
    pub fn run(&mut self) {
        // A plain back end stands alone, so a named one is tried before anything else is loaded.
        if self.settings.backend.is_some() {
            self.find_backing_library();
        }
        if !self.has_sole_back_end() {
            let backing = self.platforms.len();
            let search = Search::for_drivers(self.settings, self.home);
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
        self.sort();
    }

    /// Whether a plain library gave the platforms.
    pub fn has_sole_back_end(&self) -> bool {
        self.platforms.iter().any(|platform| platform.about.kind == Kind::Plain)
    }

    /// Loads one candidate, and adds its platforms.
    pub fn try_driver(&mut self, candidate: Candidate) -> &Verdict<TakenDriver> {
        let started = Instant::now();
        let outcome = self.load(&candidate);
        self.report.add(Verdict { candidate, outcome, load_time: started.elapsed() });
        &self.report.verdicts[self.report.verdicts.len() - 1]
    }

    pub(crate) fn find_backing_library(&mut self) {
        // Whoever sets OCL_ICD_VENDORS, and gets a platform by it, wants none of the system's.
        let by_variable = !self.settings.vendors.is_empty();
        let satisfied =
            by_variable && self.platforms.iter().any(|platform| platform.precedence.sortable);
        let search = Search::for_backing(self.settings, self.home);
        self.report.add_places(search.places);
        for candidate in search.candidates {
            if satisfied && candidate.source == Source::SystemPath {
                debug!(
                    "not looking for {} on the system path: OCL_ICD_VENDORS gave a platform",
                    os::BACKING_NAME
                );
                continue;
            }
            if let Ok(_) | Err(Rejection::NoPlatforms | Rejection::Duplicate(_)) =
                self.try_driver(candidate).outcome
            {
                break;
            }
        }
    }

    fn load(&mut self, candidate: &Candidate) -> Result<TakenDriver, Rejection> {
        let rank = self.settings.drivers.rank(&candidate.name)?;
        let name = candidate.library.as_ref().map_err(Clone::clone)?;
        if let Some(prober) = &self.prober {
            prober.vet(name, &candidate.source)?;
        }
        debug!("loading {candidate}");
        let library = open(name, &candidate.source)?;
        if let Some(first) = self.libraries.get(&library.identity()) {
            return Err(Rejection::Duplicate(first.clone()));
        }
        let mut driver = Driver::recognise(&library, &candidate.source)?;
        self.libraries.insert(library.identity(), candidate.source.to_string());

        let terms = Terms {
            name: &candidate.name,
            precedence: Precedence { rank, sortable: candidate.source != Source::Filenames },
            tenure: Tenure::Process,
            assume_icd_extension: self.settings.assume_icd_extension,
        };
        let taken = driver.take(&terms, |handle| self.claim(handle, &candidate.source));
        // Once called, a driver may have threads and handlers that outlive a `dlclose`.
        library.pin();
        let (platforms, taken) = taken?;
        self.platforms.extend(platforms);
        Ok(taken)
    }

    fn claim(&mut self, handle: Handle, source: &Source) -> Result<(), Rejection> {
        let address = handle.as_ptr().addr();
        match self.handles.get(&address) {
            Some(first) if address != 0 => Err(Rejection::Duplicate(first.clone())),
            _ => Ok(_ = self.handles.insert(address, source.to_string())),
        }
    }

    fn sort(&mut self) {
        let Settings { sort, devices, .. } = self.settings;
        let all: Vec<_> = self.platforms.iter().map(|platform| platform.precedence).collect();
        for platform in &mut self.platforms {
            if devices.is_active() || *sort && order::devices_matter(platform.precedence, &all) {
                debug!("asking {} for its devices", platform.driver);
                platform.ask_for_devices();
            }
        }
        self.platforms.sort_by_cached_key(|platform| {
            order::key(platform.precedence, &platform.devices, *sort)
        });
    }
}

fn open(name: &Path, source: &Source) -> Result<Library, Rejection> {
    // SAFETY: whoever made the `Discovery` accepted that the library's code runs.
    unsafe {
        if *source != Source::SystemPath {
            return library::open(name);
        }
        // Most machines have none, which needs no explaining.
        Library::open(name).map_err(|error| match error {
            LoadError::NotFound(_) => Rejection::NoBackingLibrary,
            LoadError::Dependency(name) => Rejection::MissingDependency(name),
            LoadError::Other(message) => Rejection::Unloadable(message),
        })
    }
}
