//! What lies at a return address.

use std::path::PathBuf;

use clmux_dispatch::sync::leak;
use clmux_os::Module;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::frame::{Frame, Frames, Place};
use super::libraries;
use super::symbols::{ModuleFile, Symbol, Symbols};

/// What a stack needs to know of one return address.
#[derive(Default)]
pub(super) struct Code {
    /// Inlining makes several. There is none for the loader and for layers.
    pub(super) frames: Vec<Frame>,
    /// Whether its whole module is someone else's.
    pub(super) is_installed: bool,
    /// Whether the frames beyond it are of no interest.
    pub(super) is_last: bool,
}

/// No lock here is held while the dynamic linker is asked, which has a lock of its own.
#[derive(Default)]
pub(super) struct Resolver {
    by_address: Mutex<FxHashMap<usize, &'static Code>>,
    files: Mutex<FxHashMap<PathBuf, Option<Symbols>>>,
    frames: Mutex<Frames>,
}

impl Resolver {
    pub(super) fn code_at(&self, address: usize) -> &'static Code {
        if let Some(code) = self.by_address.lock().get(&address) {
            return code;
        }
        let code = leak(match Module::containing(address) {
            Some(module) if module.is_own() => Code::default(),
            Some(module) => self.code_in(&ModuleFile::of(&module), address),
            // It was made at run time.
            None => Code { frames: vec![Frame::UNKNOWN], ..Code::default() },
        });
        self.by_address.lock().insert(address, code);
        code
    }

    /// The module may be another process's.
    pub(super) fn code_in(&self, module: &ModuleFile, address: usize) -> Code {
        let path = &module.path;
        if libraries::is_loader_or_layer(path) {
            return Code::default();
        }
        if libraries::is_c_library(path) {
            return Code { is_last: true, ..Code::default() };
        }
        let is_installed = libraries::is_installed(path) || libraries::is_interpreter(path);
        let mut files = self.files.lock();
        let symbols = files.entry(path.clone()).or_insert_with(|| Symbols::read(path));
        // The return address may belong to the next line, so this is the call's last byte.
        let offset = (address - module.start) as u64 + symbols.as_ref().map_or(0, |it| it.base) - 1;
        let found = symbols.as_ref().map_or_else(|| vec![Symbol::default()], |it| it.at(offset));
        let frame = |Symbol { function, line }| {
            let is_borrowed = match &line {
                Some((file, _)) => libraries::is_installed(file),
                None => function.as_deref().is_some_and(libraries::is_library_function),
            };
            let offset = if line.is_some() { 0 } else { offset };
            let is_users = !is_installed && !is_borrowed;
            self.frame(Place { function, line, module: Some(path.clone()), offset, is_users })
        };
        let frames = Vec::from_iter(found.into_iter().map(frame));
        let is_last = frames.last().is_some_and(|it| it.function() == Some("main"));
        Code { frames, is_installed, is_last }
    }

    pub(super) fn script_frame(&self, function: String, file: String, line: u32) -> Frame {
        let is_users = libraries::is_users_script(&file);
        let (function, line) = (Some(function), Some((file.into(), line)));
        self.frame(Place { function, line, module: None, offset: 0, is_users })
    }

    pub(super) fn frame(&self, place: Place) -> Frame {
        self.frames.lock().of(place)
    }
}
