//! Every reason for which a driver or a layer is not used.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::time::Duration;

use clmux_os::ChildFailure;
use serde::{Deserialize, Serialize};

use crate::files::FileFault;
use crate::files::binary::Architecture;
use crate::wire::{Literal, leaked, lossy};

/// The most platforms that one driver may claim.
pub(crate) const MAX_PLATFORMS: u32 = 256;

/// The cause, as its text; [`Rejection::remedy`] says what to do.
///
/// What serde makes of it passes only between processes of one release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    BadFile(FileFault),
    #[error("it is empty: no line names a library")]
    NoLibraryNamed,
    #[error("none of the vendor folders has a file of that name")]
    NoSuchVendorFile,
    #[error("it is hidden by {}", .0.display())]
    Hidden(#[serde(serialize_with = "lossy")] PathBuf),
    #[error("CLMUX_DRIVERS, or the `drivers` setting, leaves it out")]
    LeftOut,
    #[error("it is disabled in the settings")]
    Disabled,
    #[error("it only lets other loaders reach the backing library")]
    ForOtherLoaders,
    #[error("its registry value is switched off")]
    SwitchedOff,
    #[error("its device is waiting for the machine to restart")]
    AwaitsRestart,
    #[error("the search ends before it")]
    NotReached,

    #[error("the library was not found ({0})")]
    Missing(String),
    #[error("the library needs {0}, which is missing or unusable")]
    MissingDependency(String),
    #[error("the library is unusable: {0}")]
    BadLibraryFile(FileFault),
    #[error("it is not a shared library for this system")]
    NotALibrary,
    #[error("the library is cut short: it has {length} of {needed} bytes")]
    Truncated { length: u64, needed: u64 },
    #[error("the library is built for {0}, but this program is {native}", native = Architecture::NATIVE)]
    WrongArchitecture(Architecture),
    #[error("the library does not load: {0}")]
    Unloadable(String),
    #[error("the image cannot be put into a file: {0}")]
    NoRoomForImage(String),
    #[error("it is a duplicate: {0} already gave the same")]
    Duplicate(String),

    #[error("it is an OpenCL loader, or only links to one, and not a driver")]
    Loader,
    #[error("it is clmux itself, or only links to it")]
    Ourselves,
    #[error("it is not an OpenCL driver: it has no {0}")]
    NoEntry(#[serde(deserialize_with = "leaked")] Literal),
    #[error("it is an ordinary OpenGL ES library, without gCLIcdDispatchTable")]
    NoTable,
    #[error("there is none")]
    NoBackingLibrary,
    #[error("it has no platforms on this machine")]
    NoPlatforms,
    #[error("it answered error {0} when asked for its platforms")]
    ListingFailed(i32),
    #[error("it claims {0} platforms; the limit is {MAX_PLATFORMS}")]
    TooManyPlatforms(u32),
    #[error("it gave a NULL or unreadable platform")]
    NullPlatform,
    #[error("it gave a platform with a NULL or unreadable dispatch table")]
    NullTable,
    #[error("it gave a platform that does not answer clGetPlatformInfo")]
    MutePlatform,
    #[error("it gave a platform that does not list cl_khr_icd")]
    NoIcdExtension,
    #[error("it is a malformed ICD 2.0 driver: {0}")]
    MalformedIcd2(#[serde(deserialize_with = "leaked")] Literal),

    #[error("when tried in a child process it {0}")]
    Died(String),
    #[error("when tried in a child process it gave no answer in {} ms", .0.as_millis())]
    Hung(Duration),
    #[error("the program ended while it was loading")]
    EndedTheProgram,

    #[error("it is not an OpenCL layer: it has no {0}")]
    NotALayer(#[serde(deserialize_with = "leaked")] Literal),
    #[error("it is written for layer API {0}, not 100")]
    LayerVersion(u32),
    #[error("its {0} failed with error {1}")]
    LayerFailed(#[serde(deserialize_with = "leaked")] Literal, i32),
}

impl From<ChildFailure> for Rejection {
    fn from(failure: ChildFailure) -> Self {
        match failure {
            ChildFailure::Hung(timeout) => Self::Hung(timeout),
            other => Self::Died(other.to_string()),
        }
    }
}

/// The kind of a rejection. The command's JSON has these words, so none may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Disabled,
    LeftOut,
    Hidden,
    Duplicate,
    NotReached,
    NoPlatforms,
    NoBackingLibrary,
    BadFile,
    Forbidden,
    MissingLibrary,
    MissingDependency,
    MissingVersion,
    WrongArchitecture,
    Damaged,
    Died,
    Hung,
    Unusable,
}

/// A library that is too old for another that needs it.
#[derive(Debug, PartialEq, Eq)]
pub struct MissingVersion<'a> {
    pub library: &'a Path,
    /// The symbol version that it lacks, such as `GLIBCXX_3.4.30`.
    pub version: &'a str,
}

impl Rejection {
    pub fn code(&self) -> Code {
        match self {
            Self::Disabled => Code::Disabled,
            Self::LeftOut => Code::LeftOut,
            Self::Hidden(_) => Code::Hidden,
            Self::Duplicate(_) => Code::Duplicate,
            Self::NotReached => Code::NotReached,
            Self::NoPlatforms => Code::NoPlatforms,
            Self::NoTable | Self::NoBackingLibrary | Self::ForOtherLoaders => {
                Code::NoBackingLibrary
            }
            Self::BadFile(FileFault::Forbidden) | Self::BadLibraryFile(FileFault::Forbidden) => {
                Code::Forbidden
            }
            Self::BadFile(_) | Self::NoLibraryNamed | Self::NoSuchVendorFile => Code::BadFile,
            Self::Missing(_) => Code::MissingLibrary,
            Self::MissingDependency(_) => Code::MissingDependency,
            Self::WrongArchitecture(_) => Code::WrongArchitecture,
            _ if self.missing_version().is_some() => Code::MissingVersion,
            Self::BadLibraryFile(_)
            | Self::NotALibrary
            | Self::Truncated { .. }
            | Self::Unloadable(_) => Code::Damaged,
            Self::Died(_) | Self::EndedTheProgram => Code::Died,
            Self::Hung(_) => Code::Hung,
            _ => Code::Unusable,
        }
    }

    /// glibc says this only in a message, which it does not translate.
    pub fn missing_version(&self) -> Option<MissingVersion<'_>> {
        let Self::Unloadable(message) = self else { return None };
        let (library, rest) = message.split_once(": version `")?;
        Some(MissingVersion {
            library: Path::new(library),
            version: rest.split_once("' not found")?.0,
        })
    }

    /// Whether something is wrong. Otherwise the user chose this, it is normal, or the driver
    /// works under another name.
    pub fn is_fault(&self) -> bool {
        !matches!(
            self,
            Self::Hidden(_)
                | Self::LeftOut
                | Self::Disabled
                | Self::ForOtherLoaders
                | Self::SwitchedOff
                | Self::NotReached
                | Self::Duplicate(_)
                | Self::NoTable
                | Self::NoBackingLibrary
                | Self::NoPlatforms
        )
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::BadFile(fault) | Self::BadLibraryFile(fault) => fault.remedy(),
            Self::NoLibraryNamed => "write the library's name into it, or remove it",
            Self::NoSuchVendorFile => "correct the name, or give the file's path",
            Self::Hidden(_) => "rename either file to use both",
            Self::LeftOut => "add its name to the list to use it",
            Self::Disabled => "run `clmux enable` with its name to use it",
            Self::ForOtherLoaders | Self::NotReached => "none is needed",
            Self::SwitchedOff => "make the value a DWORD of 0 to use it",
            Self::AwaitsRestart => "restart the machine",
            Self::Missing(_) => "install the library, or remove what names it",
            Self::MissingDependency(_) => "install the package that has that library",
            Self::NotALibrary | Self::NoEntry(_) | Self::NotALayer(_) => {
                "name the right library, or remove what names this one"
            }
            Self::Unloadable(_) if self.missing_version().is_some() => {
                "give the program a newer copy of the library that lacks the version"
            }
            Self::Truncated { .. } | Self::Unloadable(_) => "reinstall it",
            Self::WrongArchitecture(_) => "install its build for this program's architecture",
            Self::NoRoomForImage(_) => "free some memory, descriptors or temporary space",
            Self::Duplicate(_) => "remove one of the two",
            Self::Loader | Self::Ourselves => {
                "name a driver instead, or remove what names this library"
            }
            Self::NoTable | Self::NoBackingLibrary | Self::NoPlatforms => {
                "none is needed, unless this machine has its hardware"
            }
            Self::NoIcdExtension => "update it, or set OCL_ICD_ASSUME_ICD_EXTENSION=1",
            Self::ListingFailed(_)
            | Self::TooManyPlatforms(_)
            | Self::NullPlatform
            | Self::NullTable
            | Self::MutePlatform
            | Self::MalformedIcd2(_)
            | Self::Died(_)
            | Self::EndedTheProgram
            | Self::LayerVersion(_)
            | Self::LayerFailed(..) => "update it, or remove it",
            Self::Hung(_) => "update or remove it, or raise CLMUX_PROBE_TIMEOUT",
        }
    }
}
