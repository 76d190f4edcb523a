//! The embedded drivers that are registered, by name.

#![forbid(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use clmux_dispatch::Tenure;
use clmux_dispatch::sync::Chain;
use clmux_dispatch::types::*;
use tracing::{info, warn};

use super::image::Image;
use crate::choice::DriverName;
use crate::driver::{Driver, Terms};
use crate::listing::Listing;
use crate::platform::Precedence;
use crate::report::{TakenDriver, Verdict};
use crate::search::{Candidate, Source};
use crate::{Platform, Rejection, own_settings};

static REGISTRY: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
/// A listing that another thread is reading may point at these, so they are never freed.
static EVER_REGISTERED: Chain<Platform> = Chain::empty();

struct Entry {
    name: String,
    /// `None` while the driver is being loaded.
    registration: Option<Registration>,
}

#[derive(Default)]
struct Registration {
    platforms: Vec<&'static Platform>,
    _image: Option<Image>,
}

type Taken = (Vec<Platform>, TakenDriver);
type Take<'a> = &'a dyn Fn(Driver<'_>) -> Result<Taken, Rejection>;

/// `load` gives its driver to `take`, and returns the result with the image that must stay open.
pub(super) fn register(
    name: &str,
    load: impl FnOnce(Take<'_>) -> Result<(Taken, Option<Image>), Rejection>,
) -> cl_int {
    let settings = own_settings::current();
    if Listing::current().members.sole_back_end().is_some() {
        warn!(
            "refused embedded driver {name}: a plain back end stands alone; remedy: unset CLMUX_BACKEND"
        );
        return CL_INVALID_OPERATION;
    }
    if !reserve(name) {
        warn!("refused embedded driver {name}: the name is taken; remedy: choose another");
        return CL_INVALID_VALUE;
    }

    let (driver_name, started) = (DriverName::new(name), Instant::now());
    let mut registration = Registration::default();
    let outcome = settings.drivers.rank(&driver_name).and_then(|rank| {
        let precedence = Precedence { rank, sortable: true };
        let terms = Terms {
            name: &driver_name,
            precedence,
            tenure: Tenure::Revocable,
            assume_icd_extension: settings.assume_icd_extension,
        };
        let ((mut platforms, taken), image) = load(&|mut driver| driver.take(&terms, |_| Ok(())))?;
        if settings.devices.is_active() {
            platforms.iter_mut().for_each(Platform::ask_for_devices);
        }
        let platforms =
            platforms.into_iter().map(|platform| EVER_REGISTERED.intern(platform)).collect();
        registration = Registration { platforms, _image: image };
        Ok(taken)
    });
    let status = outcome.as_ref().map_or_else(status_of, |_| CL_SUCCESS);
    let candidate =
        Candidate { name: driver_name, source: Source::Embedded, library: Ok(name.into()) };
    Verdict { candidate, outcome, load_time: started.elapsed() }.log();

    let mut registry = registry();
    registry.retain(|entry| entry.name != name);
    if status == CL_SUCCESS {
        Listing::update(|members| members.embedded.extend(&registration.platforms));
        registry.push(Entry { name: name.to_owned(), registration: Some(registration) });
    }
    status
}

pub(super) fn unregister(name: &str) -> cl_int {
    let mut registry = registry();
    let entry = registry.iter_mut().find(|entry| entry.name == name);
    let Some(registration) = entry.and_then(|entry| entry.registration.take()) else {
        return CL_INVALID_VALUE;
    };
    registry.retain(|entry| entry.name != name);
    Listing::update(|members| members.embedded.retain(|platform| platform.driver.as_str() != name));
    drop(registry);

    registration
        .platforms
        .iter()
        .filter_map(|platform| platform.route)
        .for_each(|route| route.withdraw());
    info!("unregistered driver {name}");
    CL_SUCCESS
}

fn reserve(name: &str) -> bool {
    let mut registry = registry();
    let free = registry.iter().all(|entry| entry.name != name);
    if free {
        registry.push(Entry { name: name.to_owned(), registration: None });
    }
    free
}

fn registry() -> MutexGuard<'static, Vec<Entry>> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn status_of(rejection: &Rejection) -> cl_int {
    match rejection {
        // The user's choice is no failure of the program's, and it may unregister as usual.
        Rejection::LeftOut | Rejection::Disabled => CL_SUCCESS,
        Rejection::NoRoomForImage(_) => CL_OUT_OF_RESOURCES,
        Rejection::NotALibrary
        | Rejection::Truncated { .. }
        | Rejection::WrongArchitecture(_)
        | Rejection::Missing(_)
        | Rejection::MissingDependency(_)
        | Rejection::Unloadable(_) => CL_INVALID_BINARY,
        _ => CL_PLATFORM_NOT_FOUND_KHR,
    }
}
