//! What `install` has done to a prefix, kept so that `uninstall` undoes that and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clmux_pack::Content;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::root::{InstallRoot, SYSTEM_VENDOR_FILE};
use crate::os;

pub(crate) const RECORD: &str = "share/clmux/installed.json";
const FORMAT: u32 = 1;

/// Paths are relative to the prefix, so that it can move.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    format: u32,
    /// For each file, all that we have put there, so that an upgrade that was cut short is known.
    pub(crate) files: BTreeMap<PathBuf, BTreeSet<String>>,
    /// The folders that were made for them.
    pub(crate) folders: BTreeSet<PathBuf>,
}

/// What is at one of our paths.
#[derive(PartialEq)]
pub(crate) enum Owner {
    Nobody,
    Ours,
    /// Something of another's, with its fingerprint.
    Foreign(String),
}

impl Default for Record {
    fn default() -> Self {
        Self { format: FORMAT, files: BTreeMap::new(), folders: BTreeSet::new() }
    }
}

impl Record {
    pub(crate) fn read(root: &InstallRoot) -> Result<Option<Self>> {
        let file = root.path(RECORD);
        match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => bytes.map_err(Into::into).and_then(|bytes| Self::parse(&bytes)).map(Some),
        }
        .with_context(|| format!("cannot use the install record {}", file.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let Head { format } = serde_json::from_slice(bytes)?;
        ensure!(format == FORMAT, "its format {format} is that of a later clmux");
        let record: Self = serde_json::from_slice(bytes)?;
        for path in record.files.keys().chain(&record.folders) {
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            let is_vendors = path.is_absolute() && Path::new(SYSTEM_VENDOR_FILE).starts_with(path);
            ensure!(is_inside || is_vendors, "it names {path:?}, which is not in the prefix");
        }
        Ok(record)
    }

    pub(crate) fn write(&self, root: &InstallRoot) -> io::Result<()> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        Content::data(json.into_bytes()).place(&root.path(RECORD))
    }

    /// Removes what an install that was killed has left half written.
    pub(crate) fn remove_drafts(&self, root: &InstallRoot) {
        let names = self.files.keys().map(PathBuf::as_path).chain([Path::new(RECORD)]);
        for folder in names.filter_map(Path::parent) {
            for draft in
                os::entries(&root.path(folder), |name| name.starts_with(clmux_draft::PREFIX))
            {
                _ = fs::remove_file(draft);
            }
        }
    }

    pub(crate) fn owner(&self, root: &InstallRoot, name: &Path) -> Result<Owner> {
        let path = root.path(name);
        let found = match Content::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Owner::Nobody),
            content => fingerprint(&content.with_context(|| format!("cannot read {path:?}"))?),
        };
        let is_ours = self.files.get(name).is_some_and(|ours| ours.contains(&found));
        Ok(if is_ours { Owner::Ours } else { Owner::Foreign(found) })
    }
}

pub(crate) fn fingerprint(content: &Content) -> String {
    match content {
        Content::File { bytes, .. } => format!("sha256:{:x}", Sha256::digest(bytes)),
        Content::Link(target) => format!("link:{}", target.display()),
    }
}

/// Where a file that we displaced is kept: on its own file system, and out of `ldconfig`'s sight.
pub(crate) fn backup_of(path: &Path) -> PathBuf {
    path.with_file_name(".clmux-displaced").join(path.file_name().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_record_reaches_outside_its_prefix(path in r"/?((\.\.?|etc|lib|OpenCL)/){0,4}[a-z]") {
            let json = format!(r#"{{"format": 1, "files": {{"{path}": []}}, "folders": []}}"#);
            let escapes = path.starts_with(['/', '.']) || path.contains("..");
            prop_assert_eq!(Record::parse(json.as_bytes()).is_err(), escapes);
        }
    }
}
