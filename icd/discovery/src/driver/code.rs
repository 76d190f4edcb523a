//! Judging the addresses that a driver or a layer hands us, without calling them.

#![forbid(unsafe_code)]

use std::ffi::CStr;

use clmux_dispatch::RawFn;

use clmux_os::{self as os, Module};

use super::library::Library;
use crate::system::is_loader_name;

pub(super) fn is_loader(module: &Module) -> bool {
    is_loader_name(&module.own_name) || module.is_own()
}

/// What lies at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// The code of the library in question.
    Itself,
    /// Other code, or memory of which we know nothing.
    Other,
    /// A loader's export, or the program's stub for one. The library named a function of its own,
    /// and the dynamic linker bound the name elsewhere. Calling it would come back to us.
    Interposer,
    /// No code.
    Nobody,
}

/// The code of one driver or layer.
pub(crate) struct Code<'a> {
    library: Option<&'a Library>,
    /// The modules met so far, with the owner of each one's code.
    modules: Vec<(Module, Owner)>,
}

impl<'a> Code<'a> {
    /// The code of `library`, whose entry point lies in `module`.
    pub(crate) fn of(library: &'a Library, module: Module) -> Self {
        Self { library: Some(library), modules: vec![(module, Owner::Itself)] }
    }

    /// Code that came with no library.
    pub(crate) fn without_library() -> Self {
        Self { library: None, modules: Vec::new() }
    }

    /// Counts the module of `function` as the library's own too, as when a thin driver file
    /// stands in front of a larger one.
    pub(crate) fn extend_to(&mut self, function: RawFn) {
        for (module, owner) in &mut self.modules {
            if *owner == Owner::Other && module.has_code_at(function.address()) {
                *owner = Owner::Itself;
            }
        }
    }

    /// Whether the library's file has `word` in its name.
    pub(crate) fn has_file_named(&self, word: &str) -> bool {
        let name = self.modules.first().and_then(|(module, _)| module.path.file_name());
        name.is_some_and(|name| name.to_string_lossy().contains(word))
    }

    pub(crate) fn owner(&mut self, function: RawFn) -> Owner {
        let address = function.address();
        let known = self.modules.iter().position(|(module, _)| module.span.contains(&address));
        match known.or_else(|| self.add_module_at(address)).map(|index| &self.modules[index]) {
            Some((module, owner)) if module.has_code_at(address) => *owner,
            Some(_) => Owner::Nobody,
            // Code that was made at run time belongs to no module.
            None if os::readable_length(address, 1) == 1 => Owner::Other,
            None => Owner::Nobody,
        }
    }

    /// `function` if it can be called; if it was interposed, the library's own function `name`.
    pub(crate) fn genuine(&mut self, function: RawFn, name: &CStr) -> Option<RawFn> {
        match self.owner(function) {
            Owner::Itself | Owner::Other => Some(function),
            Owner::Interposer => self.exported(name),
            Owner::Nobody => None,
        }
    }

    /// The library's export `name`, unless that is really the export of a loader that it links to.
    pub(crate) fn exported(&mut self, name: &CStr) -> Option<RawFn> {
        let function = self.library?.symbol(name)?;
        matches!(self.owner(function), Owner::Itself | Owner::Other).then_some(function)
    }

    fn add_module_at(&mut self, address: usize) -> Option<usize> {
        let module = Module::containing(address)?;
        // A table that came with no library may well be the program's own.
        let interposes =
            if module.is_program { self.library.is_some() } else { is_loader(&module) };
        self.modules.push((module, if interposes { Owner::Interposer } else { Owner::Other }));
        Some(self.modules.len() - 1)
    }
}
