//! Telling the binaries that were built under the controls from those that get past them.
//!
//! Each binary that the program takes leaves a receipt in clmux's cache folder. It is named by the
//! binary and the controls, and holds what was said of the builds.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use clmux_kit::args::{CreateProgramWithBinary, GetProgramInfo};
use clmux_kit::{Driver, without_signals};
use clmux_state::{binaries_given, binaries_taken};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::notices::Notices;

pub(super) struct Receipts {
    tag: String,
    folder: Option<PathBuf>,
    /// Those of this process, which needs no folder for them.
    own: Mutex<BTreeSet<String>>,
}

impl Receipts {
    pub(super) fn new(tag: &str) -> Self {
        let folder = clmux_os::cache_home(|name| env::var_os(name));
        let folder = folder.map(|home| home.join("clmux/binaries"));
        Self { tag: tag.into(), folder, own: Mutex::default() }
    }

    /// Comes after the driver has answered `CL_PROGRAM_BINARIES`.
    pub(super) fn write(&self, driver: Driver, args: GetProgramInfo<'_>, notices: &Notices) {
        for binary in binaries_taken(driver, args) {
            let name = self.name_for(&binary);
            if let Some(folder) = &self.folder {
                let lines = notices.of_builds().join("\0");
                // Without it, a later run only says that the controls may not have reached a binary.
                _ = without_signals(|| {
                    fs::create_dir_all(folder)?;
                    fs::write(folder.join(&name), lines)
                });
            }
            self.own.lock().insert(name);
        }
    }

    /// Whether each of these binaries has one. What those hold is said again.
    pub(super) fn cover(&self, args: CreateProgramWithBinary<'_>, notices: &Notices) -> bool {
        for binary in binaries_given(args) {
            let Some(name) = binary.map(|binary| self.name_for(&binary)) else { return false };
            if self.own.lock().contains(&name) {
                continue;
            }
            let Some(folder) = &self.folder else { return false };
            let Ok(lines) = fs::read_to_string(folder.join(name)) else { return false };
            for line in lines.split_terminator('\0') {
                notices.say_of_build(line.into());
            }
        }
        true
    }

    fn name_for(&self, binary: &[u8]) -> String {
        format!("{:.32x}", Sha256::new_with_prefix(&self.tag).chain_update(binary).finalize())
    }
}
