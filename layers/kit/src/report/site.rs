//! The place in the program that made a call.

#![forbid(unsafe_code)]

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fmt, ptr};

use clmux_dispatch::sync::{AtomicRef, leak};
use clmux_os::{Module, escaped};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::{Frame, ModuleFile, Symbols};
use crate::os;

/// A place in the program. Calls from one line are equal, and comparing or copying costs nothing.
///
/// As text it is `main (blur.c:41)`, or without debug information `main (blur+0x11c8)` or
/// `blur+0x11c8`. Frames of the loader, of layers and of OpenCL's C++ bindings are passed over.
#[derive(Clone, Copy)]
pub struct Site(&'static Place);

#[derive(Default, PartialEq, Eq, Hash)]
struct Place {
    function: Option<String>,
    line: Option<(PathBuf, u32)>,
    /// With the offset, where there is no line.
    module: Option<(PathBuf, u64)>,
}

static UNKNOWN: Place = Place { function: None, line: None, module: None };

impl Site {
    /// The function's name.
    pub fn function(self) -> Option<&'static str> {
        self.0.function.as_deref()
    }

    /// The source file and the line, where there is debug information.
    pub fn line(self) -> Option<(&'static Path, u32)> {
        self.0.line.as_ref().map(|(file, line)| (&**file, *line))
    }

    /// The module and the offset that `addr2line` takes, where there is none.
    pub fn offset(self) -> Option<(&'static Path, u64)> {
        self.0.module.as_ref().map(|(module, offset)| (&**module, *offset))
    }

    /// `return_address` is that of the layer's entry point, or 0.
    pub(crate) fn of_caller(return_address: usize) -> Self {
        let cache = Cache::current();
        let direct = (return_address != 0).then(|| cache.site_at(return_address)).flatten();
        direct
            .or_else(|| os::find_frame(|address| cache.site_at(address)))
            .unwrap_or(Self(&UNKNOWN))
    }

    /// For a return address in another process.
    pub(super) fn in_module(module: &ModuleFile, address: usize) -> Option<Self> {
        (!is_loader_or_layer(&module.path))
            .then(|| Cache::current().resolve(module, address, |_| true))?
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Site {}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |path: &Path| escaped(path.file_name().unwrap_or_default().display());
        let place = match (self.line(), self.offset()) {
            (Some((file, line)), _) => format!("{}:{line}", name(file)),
            (_, Some((module, offset))) => format!("{}+{offset:#x}", name(module)),
            _ => "an unknown place".into(),
        };
        match self.function() {
            Some(function) => write!(f, "{} ({place})", escaped(function)),
            None => f.write_str(&place),
        }
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A child starts a new cache, since its parent's locks may be held.
pub(crate) fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

#[derive(Default)]
struct Cache {
    forks: u32,
    /// `None` for a frame that is passed over.
    by_address: Mutex<FxHashMap<usize, Option<Site>>>,
    files: Mutex<FxHashMap<PathBuf, Option<Symbols>>>,
    places: Mutex<FxHashSet<&'static Place>>,
}

impl Cache {
    fn current() -> &'static Self {
        static CURRENT: AtomicRef<Cache> = AtomicRef::none();
        loop {
            match (CURRENT.get(), FORKS.load(Relaxed)) {
                (Some(cache), forks) if cache.forks == forks => return cache,
                (stale, forks) => _ = CURRENT.offer(stale, Self { forks, ..Self::default() }),
            }
        }
    }

    fn site_at(&self, address: usize) -> Option<Site> {
        if let Some(&site) = self.by_address.lock().get(&address) {
            return site;
        }
        let site = match Module::containing(address) {
            Some(module) if module.is_own() || is_loader_or_layer(&module.path) => None,
            Some(module) => {
                self.resolve(&ModuleFile::of(&module), address, |frame| !is_binding(frame))
            }
            None => Some(Site(&UNKNOWN)),
        };
        self.by_address.lock().insert(address, site);
        site
    }

    fn resolve(
        &self,
        module: &ModuleFile,
        address: usize,
        is_wanted: fn(&Frame) -> bool,
    ) -> Option<Site> {
        let mut files = self.files.lock();
        let symbols =
            files.entry(module.path.clone()).or_insert_with(|| Symbols::read(&module.path));
        // The return address may belong to the next line, so this is the call's last byte.
        let offset = (address - module.start) as u64 + symbols.as_ref().map_or(0, |it| it.base) - 1;
        let Frame { function, line } = match symbols {
            Some(symbols) => symbols.frames_at(offset).into_iter().find(is_wanted)?,
            None => Frame::default(),
        };
        let module = line.is_none().then(|| (module.path.clone(), offset));
        let (place, mut places) = (Place { function, line, module }, self.places.lock());
        let place = places.get(&place).copied().unwrap_or_else(|| leak(place));
        places.insert(place);
        Some(Site(place))
    }
}

fn is_loader_or_layer(module: &Path) -> bool {
    let name = module.file_name().unwrap_or_default();
    let lower = name.to_string_lossy().to_lowercase();
    let is_ours = ["libopencl.", "libopencl-", "opencl.dll", "libclmux_", "clmux_"]
        .iter()
        .any(|it| lower.starts_with(it));
    let layers = env::var_os("OPENCL_LAYERS").unwrap_or_default();
    is_ours || env::split_paths(&layers).any(|layer| layer.file_name() == Some(name))
}

/// Whether the frame is in Khronos's C++ bindings, which would otherwise get all the blame.
fn is_binding(frame: &Frame) -> bool {
    match &frame.line {
        Some((file, _)) => {
            ["opencl.hpp", "cl2.hpp", "cl.hpp"].iter().any(|name| file.ends_with(name))
        }
        None => frame.function.as_ref().is_some_and(|function| function.starts_with("cl::")),
    }
}
