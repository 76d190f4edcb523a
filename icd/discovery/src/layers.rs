//! Loading layers (`cl_loader_layers`) into a chain.

use std::collections::BTreeMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::CStr;
use std::ptr;
use std::time::Instant;

use clmux_dispatch::sync::leak;
use clmux_dispatch::types::*;
use clmux_dispatch::{NEWEST, RawFn, SLOTS, Slots, Table};
use tracing::level_filters::LevelFilter;
use tracing::{debug, info, warn};

use clmux_os::Module;

use crate::driver::RawTable;
use crate::driver::code::Code;
use crate::driver::library::{self, Library};
use crate::pipeline::report::{HookedLayer, Report, Verdict};
use crate::platform::query;
use crate::rejection::Rejection;
use crate::search::{Candidate, Location, Search, Source};
use crate::settings::{Control, Settings};

type GetInfo = unsafe extern "system" fn(cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
type Init = unsafe extern "system" fn(cl_uint, &Table, &mut cl_uint, &mut *const Table) -> cl_int;
type Move = unsafe extern "system" fn(cl_uint, &Table);
type Log = unsafe extern "system" fn(bool, *const c_char);
type Link = unsafe extern "system" fn(*const *const c_char, usize, Log);
type InitWithProperties = unsafe extern "system" fn(
    cl_uint,
    &Table,
    &mut cl_uint,
    &mut *const Table,
    *const cl_properties,
) -> cl_int;

/// Every layer, from the one nearest the drivers on. The one that carries out the controls is
/// first, so that the others see the program's own calls. Only for that is `location` asked.
pub fn search(settings: &Settings, location: impl FnOnce() -> Location) -> Search {
    let mut search = Search::for_layers(settings);
    if let Some(control) = settings.controls.first() {
        let name = [DLL_PREFIX, "clmux_tune", DLL_SUFFIX].concat();
        // A bare name would be looked for in other people's folders.
        let library = location().folders.last().map(|folder| folder.join(&name));
        let candidate = Candidate::of_library(name.into(), Source::Variable(control.variable));
        let library = library.ok_or(Rejection::Missing("the loader's folder is unknown".into()));
        search.candidates.insert(0, Candidate { library, ..candidate });
    }
    search
}

/// Layers, each on top of the one before.
pub struct LayerChain {
    pub report: Report<HookedLayer>,
    /// The table beneath all layers, and then each layer's. None is ever freed: a thread may be
    /// inside one after the layers are unhooked.
    pub tables: Vec<&'static Table>,
    /// The layers' `clDeinitLayer`s, the one nearest the drivers first.
    pub finalisers: Vec<RawFn>,
    /// The layers that were built with clmux's kit, the one nearest the drivers first.
    pub kit_layers: Vec<KitLayer>,
    legacy: bool,
    /// The libraries met so far, each with what named it first.
    libraries: BTreeMap<usize, String>,
}

/// A layer that exports `clmuxMoveLayer`. By that it declares that it wraps no handle, and that it
/// can be moved onto another table.
#[derive(Clone, Copy)]
pub struct KitLayer {
    mover: RawFn,
    functions: &'static Slots,
    /// It exports `clmuxGuardsHandles`: it must see a handle before anything reads through it.
    guards_handles: bool,
}

impl KitLayer {
    /// Has the layer pass its calls to `beneath` from now on, and gives its new table.
    pub fn move_onto(self, beneath: &'static Table) -> Table {
        // SAFETY: the kit gives its export this type, and each function came from its slot.
        unsafe {
            self.mover.cast::<Move>()(SLOTS as cl_uint, beneath);
            beneath.overlaid(self.functions)
        }
    }
}

impl LayerChain {
    /// Loads the layers that were found, and initialises them on top of `base`.
    ///
    /// # Safety
    /// Their code runs.
    pub unsafe fn load(settings: &Settings, search: Search, base: &'static Table) -> Self {
        let (report, finalisers, kit_layers, libraries) = Default::default();
        let legacy = settings.legacy_termination;
        let mut chain =
            Self { report, tables: vec![base], finalisers, kit_layers, legacy, libraries };
        chain.report.add_places(search.places);
        for candidate in search.candidates {
            let started = Instant::now();
            // SAFETY: the caller accepts that the layers' code runs.
            let outcome = unsafe { chain.add(&candidate, settings) };
            chain.report.add(Verdict { candidate, outcome, load_time: started.elapsed() });
        }
        chain
    }

    /// The table of the layer nearest the program, or the base if there is no layer.
    pub fn top(&self) -> &'static Table {
        self.tables[self.tables.len() - 1]
    }

    /// Whether the program is sure to get the drivers' own objects. A stranger's layer may hand out
    /// others.
    pub fn wraps_no_handles(&self) -> bool {
        self.tables.len() == 1 + self.kit_layers.len()
    }

    /// Whether an export may read an object before the layers have seen the call.
    pub fn allows_fast_path(&self) -> bool {
        self.wraps_no_handles() && !self.kit_layers.iter().any(|layer| layer.guards_handles)
    }

    /// # Safety
    /// The layer's code runs.
    unsafe fn add(
        &mut self,
        candidate: &Candidate,
        settings: &Settings,
    ) -> Result<HookedLayer, Rejection> {
        let name = candidate.library.as_ref().map_err(Clone::clone)?;
        debug!("loading {candidate}");
        // SAFETY: the caller accepts that the layers' code runs.
        let library = unsafe { library::open(name) }?;
        if let Some(first) = self.libraries.get(&library.identity()) {
            return Err(Rejection::Duplicate(first.clone()));
        }
        let info =
            library.symbol(c"clGetLayerInfo").ok_or(Rejection::NotALayer("clGetLayerInfo"))?;
        self.libraries.insert(library.identity(), candidate.source.to_string());
        if let Some(function) = library.symbol(c"clmuxLinkLayer") {
            link(function, settings);
        }
        let hooked = self.hook(&library, info);
        // Even one that failed may have left an `atexit` handler or a thread behind.
        library.pin();
        hooked
    }

    fn hook(&mut self, library: &Library, info: RawFn) -> Result<HookedLayer, Rejection> {
        let module =
            Module::containing(info.address()).ok_or(Rejection::NotALayer("clGetLayerInfo"))?;
        let name = check_version(info)?;
        let (table, finaliser) = self.initialise(library)?;
        let functions = table
            .map_or([None; SLOTS], |table| table.functions(NEWEST, &mut Code::of(library, module)));
        // SAFETY: each function came from its slot of the layer's table.
        self.tables.push(leak(unsafe { self.top().overlaid(&functions) }));
        self.finalisers.extend(finaliser);
        let mover = library.symbol(c"clmuxMoveLayer");
        let guards_handles = library.symbol(c"clmuxGuardsHandles").is_some();
        let layer = |mover| KitLayer { mover, functions: leak(functions), guards_handles };
        self.kit_layers.extend(mover.map(layer));
        Ok(HookedLayer { name, finalised: finaliser.is_some() })
    }

    /// The layer's table, unless it is empty, and what is to finalise the layer.
    fn initialise(
        &self,
        library: &Library,
    ) -> Result<(Option<RawTable>, Option<RawFn>), Rejection> {
        let old = library.symbol(c"clInitLayer");
        let new =
            library.symbol(c"clInitLayerWithProperties").filter(|_| !self.legacy || old.is_none());
        let (slots, mut count, mut table) = (SLOTS as cl_uint, 0, ptr::null());
        // SAFETY: the extension gives the functions of these names these types, and the table
        // beneath lives as long as the process.
        let (function, status) = unsafe {
            match (new, old) {
                (Some(init), _) => {
                    let init = init.cast::<InitWithProperties>();
                    (
                        "clInitLayerWithProperties",
                        init(slots, self.top(), &mut count, &mut table, ptr::null()),
                    )
                }
                (None, Some(init)) => {
                    ("clInitLayer", init.cast::<Init>()(slots, self.top(), &mut count, &mut table))
                }
                (None, None) => return Err(Rejection::NotALayer("clInitLayer")),
            }
        };
        if status != CL_SUCCESS {
            return Err(Rejection::LayerFailed(function, status));
        }
        let table = RawTable::at(table.expose_provenance(), Some(count as usize));
        if table.is_none() && count > 0 {
            return Err(Rejection::NotALayer("dispatch table"));
        }
        // A layer that was initialised in the old way has arranged for its own end.
        Ok((table, library.symbol(c"clDeinitLayer").filter(|_| new.is_some() && !self.legacy)))
    }
}

/// Gives the controls and the log to a layer that exports `clmuxLinkLayer`.
fn link(function: RawFn, settings: &Settings) {
    unsafe extern "system" fn log(is_warning: bool, message: *const c_char) {
        // SAFETY: the kit passes a C string.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
        if is_warning { warn!("{message}") } else { info!("{message}") }
    }
    let setting = |Control { variable, value }: &Control| {
        [variable.as_bytes(), b"=", value.as_encoded_bytes(), b"\0"].concat()
    };
    let controls: Vec<_> = settings.controls.iter().map(setting).collect();
    let mut pointers: Vec<_> = controls.iter().map(|control| control.as_ptr().cast()).collect();
    if hides_warnings(settings) {
        pointers.push(c"CLMUX_LOG_HIDES_WARNINGS=1".as_ptr());
    }
    // SAFETY: the kit gives its export this type, and copies the strings.
    unsafe { function.cast::<Link>()(pointers.as_ptr(), pointers.len(), log) };
}

/// Whether warnings do not reach stderr, though the user has not turned the log off.
pub fn hides_warnings(settings: &Settings) -> bool {
    match settings.log {
        Some(LevelFilter::OFF) => false,
        Some(level) => level < LevelFilter::WARN || settings.log_file.is_some(),
        None => true,
    }
}

/// Refuses a layer for another API, and otherwise gives its name.
fn check_version(info: RawFn) -> Result<Option<String>, Rejection> {
    // SAFETY: `info` is a `clGetLayerInfo`, and each use below gives room for `size` bytes.
    let get = |query, size, value, size_ret| unsafe {
        info.cast::<GetInfo>()(query, size, value, size_ret)
    };
    let mut version: cl_uint = 0;
    match get(
        CL_LAYER_API_VERSION,
        size_of_val(&version),
        (&raw mut version).cast(),
        ptr::null_mut(),
    ) {
        CL_SUCCESS if version == CL_LAYER_API_VERSION_100 => {
            Ok(query::sized_text(|size, value, size_ret| get(CL_LAYER_NAME, size, value, size_ret)))
        }
        CL_SUCCESS => Err(Rejection::LayerVersion(version)),
        error => Err(Rejection::LayerFailed("clGetLayerInfo", error)),
    }
}
