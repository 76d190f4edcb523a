//! Putting files into a prefix. Whenever this stops, the record suffices to undo it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};
use clmux_pack::Content;

use super::lock::PrefixLock;
use super::record::{Owner, RECORD, Record, backup_of, fingerprint};
use super::root::InstallRoot;
use crate::os::{self, Access};
use crate::{prefix, text};

/// What is to be at each path; `None` clears it. In this order, a link to a loader is replaced
/// before the longer name that it led to is taken away.
pub(super) type WantedFiles = BTreeMap<PathBuf, Option<Content>>;

struct Step {
    name: PathBuf,
    content: Option<Content>,
    displaces: bool,
}

pub(super) struct Plan<'a> {
    root: &'a InstallRoot,
    record: Record,
    steps: Vec<Step>,
}

impl<'a> Plan<'a> {
    /// Looks at the prefix, and changes nothing.
    pub(super) fn new(
        root: &'a InstallRoot,
        lock: &PrefixLock,
        wanted: WantedFiles,
    ) -> Result<Self> {
        let mut record = Record::read(root)?.unwrap_or_default();
        record.folders.extend(lock.has_made_the_prefix().then(PathBuf::new));
        let mut steps = Vec::new();
        for (name, content) in wanted {
            let displaces = match record.owner(root, &name)? {
                // It is as we would have it, and stays its owner's.
                Owner::Foreign(it) if content.as_ref().map(fingerprint).as_ref() == Some(&it) => {
                    continue;
                }
                owner => matches!(owner, Owner::Foreign(_)),
            };
            steps.push(Step { name, content, displaces });
        }
        Ok(Self { root, record, steps })
    }

    /// The files of others that are in the way.
    pub(super) fn obstacles(&self) -> Vec<PathBuf> {
        let steps = self.steps.iter().filter(|step| step.displaces);
        steps.map(|step| self.root.path(&step.name)).collect()
    }

    pub(super) fn apply(mut self) -> Result<()> {
        let root = self.root;
        for step in &self.steps {
            let known = self.record.files.entry(step.name.clone()).or_default();
            known.extend(step.content.as_ref().map(fingerprint));
        }
        let names = self.steps.iter().map(|step| &*step.name).chain([Path::new(RECORD)]);
        let folders = Vec::from_iter(names.filter_map(Path::parent));
        let above = folders.iter().flat_map(|folder| folder.ancestors());
        self.record.folders.extend(above.filter(|name| !root.path(name).exists()).map(Into::into));
        for folder in folders.iter().map(|name| root.path(name)) {
            at(&folder, os::make_folder(&folder, Access::Everyone))?;
        }
        self.record.remove_drafts(root);
        at(&root.path(RECORD), self.record.write(root))?;

        // All are written before any is renamed, so that a full disk leaves the old install whole.
        let mut drafted = Vec::new();
        for step in &self.steps {
            let path = root.path(&step.name);
            let draft = step.content.as_ref().map(|content| content.draft(&path)).transpose();
            drafted.push((at(&path, draft)?, path, step.displaces));
        }
        for (draft, path, displaces) in drafted {
            if displaces {
                at(&path, back_up(&path))?;
            }
            at(
                &path,
                match draft {
                    Some(draft) => draft.persist(&path).map_err(Into::into),
                    None => fs::remove_file(&path),
                },
            )?;
        }
        Ok(())
    }
}

/// Gives the file a second name, so that its first is never vacant. One that was backed up earlier
/// makes way for it, but is kept.
fn back_up(path: &Path) -> io::Result<()> {
    let backup = backup_of(path);
    backup.parent().map(fs::create_dir_all).transpose()?;
    if let Ok(earlier) = Content::read(&backup) {
        let newer = Content::read(path)?;
        // A clmux that was copied here by hand is not what `uninstall` is to put back.
        if fingerprint(&earlier) == fingerprint(&newer) || is_clmux(&newer) {
            return Ok(());
        }
        let numbered = (1_u32..).map(|number| backup.with_added_extension(format!("~{number}~")));
        for spare in numbered.filter(|spare| spare.symlink_metadata().is_err()).take(1) {
            fs::rename(&backup, &spare)?;
            text::remark(format_args!("what was set aside before is now at {}", spare.display()));
        }
    }
    fs::hard_link(path, backup)
}

fn is_clmux(content: &Content) -> bool {
    matches!(content, Content::File { bytes, .. } if prefix::is_a_clmux_loader(bytes))
}

/// The result of changing `path`, with the usual remedy.
pub(crate) fn at<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            bail!("you may not change {path:?}; use sudo, or a --prefix of your own")
        }
        result => result.with_context(|| format!("cannot change {path:?}")),
    }
}
