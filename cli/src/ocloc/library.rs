//! Intel's offline compiler as a library, by the interface of `ocloc_api.h`.

use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};
use std::{fmt, slice};

use anyhow::{Context, Result, anyhow, bail, ensure};
use libloading::Library;

use super::{package, quiet};
use crate::os;

const LIBRARY: &str = if cfg!(windows) { "ocloc64.dll" } else { "libocloc.so" };
/// The last ocloc for the GPUs before Tiger Lake, which is installed beside a current one.
const LEGACY: Option<&str> = if cfg!(windows) { None } else { Some("libocloc_legacy1.so") };

/// The version of the interface that this file is written for.
const OURS: ApiVersion = ApiVersion { major: 1, minor: 0 };
/// The version of a library that is too old to have `oclocVersion`.
const FIRST: ApiVersion = ApiVersion { major: 1, minor: 0 };

#[derive(Clone, Copy)]
struct ApiVersion {
    major: u16,
    minor: u16,
}

impl ApiVersion {
    fn unpack(number: c_int) -> Self {
        Self { major: (number >> 16) as u16, minor: number as u16 }
    }

    fn serves(self, wanted: Self) -> bool {
        self.major == wanted.major && self.minor >= wanted.minor
    }
}

impl fmt::Display for ApiVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// After the command line come the sources, the headers and the outputs: each a count, and arrays
/// of contents, lengths and names.
#[rustfmt::skip]
type Invoke = unsafe extern "C" fn(
    c_uint, *const *const c_char,
    u32, *const *const u8, *const u64, *const *const c_char,
    u32, *const *const u8, *const u64, *const *const c_char,
    &mut u32, &mut *mut *mut u8, &mut *mut u64, &mut *mut *mut c_char,
) -> c_int;
type FreeOutput = unsafe extern "C" fn(
    &mut u32,
    &mut *mut *mut u8,
    &mut *mut u64,
    &mut *mut *mut c_char,
) -> c_int;
type GetVersion = unsafe extern "C" fn() -> c_int;

pub(crate) struct Ocloc {
    name: &'static str,
    invoke: Invoke,
    free_output: FreeOutput,
    version: ApiVersion,
    legacy: OnceCell<Option<Box<Ocloc>>>,
}

/// A file that ocloc is given in memory.
pub(crate) struct InputFile<'a> {
    pub(crate) name: &'a CStr,
    pub(crate) text: &'a CStr,
}

/// What one command gave.
pub(crate) struct Reply {
    /// Zero for success.
    pub(crate) status: c_int,
    pub(crate) log: String,
    /// The other outputs, with their names.
    pub(crate) files: Vec<(String, Vec<u8>)>,
}

impl Reply {
    /// Fails if ocloc could not load IGC, the compiler that does its work.
    pub(crate) fn require_compiler(&self) -> Result<()> {
        match self.log.lines().find_map(|line| line.strip_prefix("Error! Loading of ")) {
            Some(line) => {
                let library = line.split_once("Filename: ").map_or("IGC", |(_, name)| name);
                bail!("ocloc cannot load its compiler, {library}; {}", package::remedy())
            }
            None => Ok(()),
        }
    }
}

impl Ocloc {
    /// The error is one line, with the cause and the remedy.
    pub(crate) fn load() -> Result<Self> {
        Self::open(LIBRARY).or_else(|cause| {
            Self::open_legacy()
                .ok_or_else(|| anyhow!("cannot use {LIBRARY}: {cause:#}; {}", package::remedy()))
        })
    }

    /// The library for the GPUs that this one has dropped, if it is installed.
    pub(crate) fn legacy(&self) -> Option<&Self> {
        let open = || (self.name == LIBRARY).then(Self::open_legacy)?.map(Box::new);
        self.legacy.get_or_init(open).as_deref()
    }

    fn open_legacy() -> Option<Self> {
        Self::open(LEGACY?).ok()
    }

    fn open(name: &'static str) -> Result<Self> {
        let file = os::as_programs_find(name.as_ref()).context("it is not on the PATH")?;
        // SAFETY: this is the library that the user installed to be run. It is never closed, so
        // its functions stay valid.
        let library = ManuallyDrop::new(unsafe { Library::new(&file) }?);
        // SAFETY: the function has this type in every version.
        let version = unsafe {
            library.get::<GetVersion>("oclocVersion").map_or(FIRST, |get| ApiVersion::unpack(get()))
        };
        ensure!(
            version.serves(OURS),
            "its interface has version {version}, and clmux needs {OURS} or a later {}.x",
            OURS.major
        );
        // SAFETY: the functions have these types in that version.
        let (invoke, free_output) = unsafe {
            (*library.get::<Invoke>("oclocInvoke")?, *library.get::<FreeOutput>("oclocFreeOutput")?)
        };
        Ok(Self { name, invoke, free_output, version, legacy: OnceCell::new() })
    }

    /// The library's name and versions.
    pub(crate) fn describe(&self) -> String {
        let release = self.release().map(|release| format!(" {release}")).unwrap_or_default();
        format!("{}{release} (interface {})", self.name, self.version)
    }

    fn release(&self) -> Option<String> {
        const QUERY: &str = "OCL_DRIVER_VERSION";
        let reply = self.run(&["query", QUERY], None).ok()?;
        let (_, text) = reply.files.iter().find(|(name, _)| name == QUERY)?;
        Some(text_of(text).trim().to_owned())
    }

    /// Runs `ocloc WORDS`, which writes no files.
    pub(crate) fn run(&self, words: &[&str], source: Option<&InputFile>) -> Result<Reply> {
        let words = ["ocloc"].iter().chain(words).map(|&word| CString::new(word));
        let words = words.collect::<Result<Vec<_>, _>>().context("an argument holds a NUL")?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // ocloc reads a source up to its NUL, which the length must therefore cover.
        let text = source.map_or(&[][..], |source| source.text.to_bytes_with_nul());
        let name = source.map_or(null(), |source| source.name.as_ptr());
        let mut outputs = Outputs::new(self.free_output);

        // SAFETY: each array has as many elements as its count says, and outlives the call.
        #[rustfmt::skip]
        let status = quiet::without_stdout(|| unsafe {
            (self.invoke)(
                argv.len() as c_uint, argv.as_ptr(),
                source.is_some().into(), &text.as_ptr(), &(text.len() as u64), &name,
                0, null(), null(), null(),
                &mut outputs.count, &mut outputs.contents, &mut outputs.lengths, &mut outputs.names,
            )
        })?;

        let (logs, files): (Vec<_>, _) =
            outputs.copies().partition(|(name, _)| name == "stdout.log");
        Ok(Reply { status, log: logs.iter().map(|(_, log)| text_of(log)).collect(), files })
    }
}

/// One line on the compiler library: which it is, or else why there is none and what to install.
pub(crate) fn availability() -> Result<String, String> {
    let describe = |ocloc: Ocloc| {
        // This query loads the compiler, where ocloc is new enough to know it.
        ocloc.run(&["query", "IGC_REVISION"], None)?.require_compiler()?;
        Ok(ocloc.describe())
    };
    Ocloc::load().and_then(describe).map_err(|error| error.to_string())
}

/// Some of ocloc's texts come with their NUL, and some without.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

/// The arrays that `oclocInvoke` allocates, whether it succeeds or not. Dropping frees them.
struct Outputs {
    count: u32,
    contents: *mut *mut u8,
    lengths: *mut u64,
    names: *mut *mut c_char,
    free: FreeOutput,
}

impl Outputs {
    fn new(free: FreeOutput) -> Self {
        Self { count: 0, contents: null_mut(), lengths: null_mut(), names: null_mut(), free }
    }

    fn copies(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        // SAFETY: ocloc made each array `count` long; a name is a C string, and contents that are
        // not empty have the stated length.
        (0..self.count as usize).map(|index| unsafe {
            let contents = match *self.lengths.add(index) as usize {
                0 => &[],
                length => slice::from_raw_parts(*self.contents.add(index), length),
            };
            (CStr::from_ptr(*self.names.add(index)).to_string_lossy().into(), contents.to_vec())
        })
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        // SAFETY: these are as `oclocInvoke` left them, or else empty.
        unsafe {
            (self.free)(&mut self.count, &mut self.contents, &mut self.lengths, &mut self.names)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_serves_its_own_major_version_up_to_its_own_minor() {
        let serves = |number| ApiVersion::unpack(number).serves(ApiVersion { major: 1, minor: 2 });
        let numbers = [0x0_0002, 0x1_0001, 0x1_0002, 0x1_FFFF, 0x2_0002];
        assert_eq!(numbers.map(serves), [false, false, true, true, false]);
    }
}
