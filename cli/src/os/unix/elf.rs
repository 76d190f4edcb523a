//! What a program's or a library's file asks of the dynamic linker, and what it offers.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clmux_discovery::library::check;
use clmux_os::searched_in;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, ReadCache, elf};

use super::{files_named, library_path_has};

#[cfg(target_pointer_width = "64")]
type Header = elf::FileHeader64<Endianness>;
#[cfg(target_pointer_width = "32")]
type Header = elf::FileHeader32<Endianness>;
type Data<'a> = &'a ReadCache<File>;

/// The dynamic section of a file for this architecture.
#[derive(Default)]
pub(crate) struct Links {
    /// Whether it names a dynamic linker, as every program does that is not static.
    pub(crate) has_interpreter: bool,
    pub(crate) needed: Vec<PathBuf>,
    /// These folders come before `LD_LIBRARY_PATH`, and hold for its libraries' needs too.
    rpath: Vec<PathBuf>,
    /// These come after it.
    runpath: Vec<PathBuf>,
}

impl Links {
    pub(crate) fn of(file: &Path) -> Option<Self> {
        let real = file.canonicalize().ok()?;
        let origin = real.parent()?.as_os_str().as_bytes();
        let folders = |list: &[u8]| -> Vec<PathBuf> {
            let expanded = list.split(|&byte| byte == b':').map(|folder| {
                let rest = folder.strip_prefix(b"$ORIGIN").or(folder.strip_prefix(b"${ORIGIN}"));
                rest.map_or(folder.to_vec(), |rest| [origin, rest].concat())
            });
            expanded.map(|folder| OsStr::from_bytes(&folder).into()).collect()
        };
        read(&real, |header, sections, endian, data| {
            let segments = header.program_headers(endian, data).ok()?;
            let has_interpreter = segments.iter().any(|it| it.p_type(endian) == elf::PT_INTERP);
            let mut links = Self { has_interpreter, ..Self::default() };
            let table = sections.dynamic_table(endian, data).ok()?;
            for entry in table.iter().filter(|entry| entry.is_string()) {
                let text = table.string(entry).ok()?;
                match entry.tag {
                    elf::DT_NEEDED => links.needed.push(OsStr::from_bytes(text).into()),
                    elf::DT_RPATH => links.rpath = folders(text),
                    elf::DT_RUNPATH => links.runpath = folders(text),
                    _ => {}
                }
            }
            Some(links)
        })
    }

    /// The files that the dynamic linker would consider when this file, in `program`, asks for
    /// `name`. It takes the first.
    pub(crate) fn files_for(&self, name: &Path, program: &Self) -> Vec<PathBuf> {
        let within = |folders: &[PathBuf]| -> Vec<PathBuf> {
            let files = folders.iter().cloned().flat_map(searched_in).map(|it| it.join(name));
            files.filter(|file| file.is_file() && check(file).is_ok()).collect()
        };
        let rpaths = [self, program].into_iter().filter(|_| self.runpath.is_empty());
        let rpaths = rpaths.filter(|it| it.runpath.is_empty()).flat_map(|it| within(&it.rpath));
        let (by_variable, usual): (Vec<_>, _) =
            files_named(name).into_iter().partition(|file| library_path_has(file));
        rpaths.chain(by_variable).chain(within(&self.runpath)).chain(usual).collect()
    }
}

/// Each library that `file` needs, directly or not: the name that is asked for, and the file for it.
pub(crate) fn dependencies(file: &Path) -> Vec<(PathBuf, PathBuf)> {
    let (root, mut found) = (Links::of(file).unwrap_or_default(), Vec::<(PathBuf, PathBuf)>::new());
    let mut unread = vec![file.to_owned()];
    while let Some(next) = unread.pop() {
        let links = Links::of(&next).unwrap_or_default();
        for name in &links.needed {
            if found.iter().all(|(known, _)| known != name)
                && let Some(file) = links.files_for(name, &root).into_iter().next()
            {
                unread.push(file.clone());
                found.push((name.clone(), file));
            }
        }
    }
    found
}

/// The section in which compilers put the strings of a program's source.
pub(crate) fn constants_of(file: &Path) -> Option<Vec<u8>> {
    read(file, |_, sections, endian, data| {
        let (_, section) = sections.section_by_name(endian, b".rodata")?;
        Some(section.data(endian, data).ok()?.to_vec())
    })
}

/// The symbol versions that the library defines.
pub(crate) fn versions_of(library: &Path) -> BTreeSet<String> {
    let found = read(library, |_, sections, endian, data| {
        let (mut definitions, link) = sections.gnu_verdef(endian, data).ok()??;
        let strings = sections.strings(endian, data, link).ok()?;
        let mut versions = BTreeSet::new();
        while let Some((_, mut names)) = definitions.next().ok()? {
            let name = names.next().ok()??.name(endian, strings).ok()?;
            versions.insert(String::from_utf8_lossy(name).into_owned());
        }
        Some(versions)
    });
    found.unwrap_or_default()
}

/// Whether the file exports a symbol that begins with `start` and has no version. Such a symbol
/// takes the place of every other library's of that name.
pub(crate) fn exports_unversioned(file: &Path, start: &str) -> bool {
    let found = read(file, |_, sections, endian, data| {
        let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM).ok()?;
        let versions = sections.versions(endian, data).ok()?.unwrap_or_default();
        let mut exports = symbols.enumerate().filter(|(_, symbol)| !symbol.is_undefined(endian));
        let has_start = |symbol| {
            symbols.symbol_name(endian, symbol).is_ok_and(|it| it.starts_with(start.as_bytes()))
        };
        exports
            .any(|(index, symbol)| {
                has_start(symbol) && versions.version_index(endian, index).is_global()
            })
            .then_some(())
    });
    found.is_some()
}

fn read<T>(
    file: &Path,
    work: impl for<'a> FnOnce(
        &'a Header,
        SectionTable<'a, Header, Data<'a>>,
        Endianness,
        Data<'a>,
    ) -> Option<T>,
) -> Option<T> {
    let data = &ReadCache::new(File::open(Some(file).filter(|file| file.is_file())?).ok()?);
    let header = Header::parse(data).ok()?;
    let endian = header.endian().ok()?;
    work(header, header.sections(endian, data).ok()?, endian, data)
}
