//! The embedded drivers that are registered, by name.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::time::Instant;

use clmux_discovery::driver::{AcceptedDriver, AdoptOptions, Driver};
use clmux_discovery::pipeline::report::Verdict;
use clmux_discovery::platform::Precedence;
use clmux_discovery::search::{Candidate, Source};
use clmux_discovery::{DriverName, Platform, Rejection};
use clmux_dispatch::Lifetime;
use clmux_dispatch::types::*;
use parking_lot::Mutex;
use tracing::{info, warn};

use super::image::Image;
use crate::host::settings;
use crate::listing;

/// The calls of `clmux.h` hold off `fork`, so no child inherits it held.
static REGISTRY: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

struct Entry {
    name: String,
    /// `None` while the driver is being loaded.
    registration: Option<Registration>,
}

#[derive(Default)]
struct Registration {
    platforms: Vec<Arc<Platform>>,
    _image: Option<Image>,
}

type Adopted = (Vec<Platform>, AcceptedDriver);
type Adopt<'a> = &'a dyn Fn(Driver<'_>) -> Result<Adopted, Rejection>;

/// `load` gives its driver to `adopt`, and returns the result with the image that must stay open.
pub(super) fn register(
    name: &str,
    load: impl FnOnce(Adopt<'_>) -> Result<(Adopted, Option<Image>), Rejection>,
) -> cl_int {
    let settings = settings::current();
    if listing::installed().is_some_and(|installed| installed.sole_back_end().is_some()) {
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
        let options = AdoptOptions {
            name: &driver_name,
            precedence: Precedence { rank, sortable: true },
            lifetime: Lifetime::Revocable,
            assume_icd_extension: settings.assume_icd_extension,
        };
        let ((mut platforms, accepted), image) =
            load(&|mut driver| driver.adopt_all(&options, |_| Ok(())))?;
        if settings.devices.is_active() {
            platforms.iter_mut().for_each(Platform::ask_for_identities);
        }
        let platforms = platforms.into_iter().map(Arc::new).collect();
        registration = Registration { platforms, _image: image };
        Ok(accepted)
    });
    let status = outcome.as_ref().map_or_else(status_of, |_| CL_SUCCESS);
    let candidate =
        Candidate { name: driver_name, source: Source::Embedded, library: Ok(name.into()) };
    Verdict { candidate, outcome, load_time: started.elapsed() }.log();

    let mut registry = REGISTRY.lock();
    registry.retain(|entry| entry.name != name);
    if status == CL_SUCCESS {
        listing::change_embedded(|listed| listed.extend_from_slice(&registration.platforms));
        registry.push(Entry { name: name.to_owned(), registration: Some(registration) });
    }
    status
}

pub(super) fn unregister(name: &str) -> cl_int {
    let mut registry = REGISTRY.lock();
    let entry = registry.iter_mut().find(|entry| entry.name == name);
    let Some(registration) = entry.and_then(|entry| entry.registration.take()) else {
        return CL_INVALID_VALUE;
    };
    registry.retain(|entry| entry.name != name);
    listing::change_embedded(|listed| listed.retain(|platform| platform.driver.as_str() != name));
    drop(registry);

    registration.platforms.iter().for_each(|platform| platform.withdraw());
    info!("unregistered driver {name}");
    CL_SUCCESS
}

fn reserve(name: &str) -> bool {
    let mut registry = REGISTRY.lock();
    let free = registry.iter().all(|entry| entry.name != name);
    if free {
        registry.push(Entry { name: name.to_owned(), registration: None });
    }
    free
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
