//! A backing library that is brought down by another driver.
//!
//! ANGLE's pass-through back end loads the drivers of the vendor files itself, and reads none of
//! our settings.

use std::fs;
use std::path::{Path, PathBuf};

use clmux_discovery::search::Source;
use clmux_discovery::system::BACKING_NAME;
use clmux_discovery::{Code, Settings};

use super::libraries::Cure;
use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::report::Driver;
use crate::os;
use crate::remedy::Remedy;

/// The vendor files with which it crashes or hangs, if it does not without them.
pub(super) fn driver_beneath(backing: &Driver, context: &DoctorContext<'_>) -> Option<Cure> {
    let candidate = &backing.subject.candidate;
    let is_backing = candidate.source == Source::Backend
        || candidate.library.as_ref().is_ok_and(|library| library.ends_with(BACKING_NAME));
    if !is_backing || !survives(backing, &[], context)? {
        return None;
    }
    let (mut sound, mut harmful) = (Vec::new(), Vec::new());
    for file in vendor_files(context.settings) {
        sound.push(file);
        if !survives(backing, &sound, context)? {
            harmful.extend(sound.pop());
        }
    }
    let files: Vec<_> = harmful.iter().map(|file| file.display().to_string()).collect();
    let detail = format!(
        "the fault is not its own: it loads other drivers, even disabled ones, and survives without that of {}",
        files.join(" and ")
    );
    let lines: Vec<_> = harmful.iter().map(|file| os::set_aside(file)).collect();
    let remedy =
        Remedy::new("update that driver, or set its vendor file aside", lines.join(" && "));
    (!harmful.is_empty()).then_some((detail, remedy))
}

/// Those that another loader reads.
fn vendor_files(settings: &Settings) -> Vec<PathBuf> {
    let usual = settings.system_folder.as_ref().map(|folder| folder.join("vendors"));
    let folder = settings.vendors.first().or(settings.vendor_path.as_ref()).or(usual.as_ref());
    os::entries(folder.map_or(Path::new(""), PathBuf::as_path), |name| name.ends_with(".icd"))
}

/// Whether it does with only these vendor files; `None` if that cannot be tried.
fn survives(backing: &Driver, files: &[PathBuf], context: &DoctorContext<'_>) -> Option<bool> {
    let folder = os::private_folder().ok()?;
    for file in files.iter().filter(|file| file.is_file()) {
        fs::copy(file, folder.path().join(file.file_name()?)).ok()?;
    }
    let loaded = backing.load_in(&context.trials.with("OCL_ICD_VENDORS", folder.path()))?;
    Some(!loaded.outcome.is_err_and(|refusal| matches!(refusal.code(), Code::Died | Code::Hung)))
}
