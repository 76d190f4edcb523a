//! From an address to a function, a file and a line.

use std::env;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use clmux_os::Module;
use object::{Object, ObjectSegment};

use crate::os;

/// A module's file, and where it was mapped.
pub(crate) struct ModuleFile {
    pub(crate) path: PathBuf,
    pub(crate) start: usize,
}

impl ModuleFile {
    pub(crate) fn of(module: &Module) -> Self {
        let path = if module.is_program { env::current_exe().ok() } else { module.absolute_path() };
        Self { path: path.unwrap_or_else(|| module.path.clone()), start: module.span.start }
    }
}

/// A function that is active at an address. Inlining makes that several.
#[derive(Default)]
pub(super) struct Symbol {
    pub(super) function: Option<String>,
    pub(super) line: Option<(PathBuf, u32)>,
}

/// What a module's file, or its separate file of debug information, says.
pub(super) struct Symbols {
    loader: Loader,
    /// The address that the file gives to the start of the module.
    pub(super) base: u64,
}

impl Symbols {
    pub(super) fn read(path: &Path) -> Option<Self> {
        let bytes = os::map_file(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let mapped = file.segments().filter(|segment| segment.file_range().1 > 0);
        let base = match file.relative_address_base() {
            0 => mapped.map(|segment| segment.address()).min().unwrap_or(0),
            base => base,
        };
        let separate = (!file.has_debug_symbols()).then(|| separate_file(path, &file)).flatten();
        Some(Self { loader: Loader::new(separate.as_deref().unwrap_or(path)).ok()?, base })
    }

    /// The innermost first. There is always one.
    pub(super) fn at(&self, address: u64) -> Vec<Symbol> {
        let mut found = Vec::new();
        let mut frames = self.loader.find_frames(address).ok();
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
            let line = frame.location.and_then(|place| Some((place.file?.into(), place.line?)));
            found.push(Symbol { function, line });
        }
        let mut outermost = found.pop().unwrap_or_default();
        outermost.function = outermost.function.or_else(|| {
            Some(
                addr2line::demangle_auto(self.loader.find_symbol(address)?.into(), None)
                    .into_owned(),
            )
        });
        found.push(outermost);
        found
    }
}

/// Where distributions and `objcopy --add-gnu-debuglink` put the debug information.
fn separate_file(path: &Path, file: &object::File<'_>) -> Option<PathBuf> {
    let by_id =
        file.build_id().ok().flatten().and_then(<[u8]>::split_first).map(|(first, rest)| {
            let mut name = format!("/usr/lib/debug/.build-id/{first:02x}/");
            rest.iter().for_each(|byte| _ = write!(name, "{byte:02x}"));
            PathBuf::from(name + ".debug")
        });
    let linked = file
        .gnu_debuglink()
        .ok()
        .flatten()
        .map(|(name, _)| path.with_file_name(os::path_from(name)));
    by_id.into_iter().chain(linked).find(|candidate| candidate.is_file())
}
