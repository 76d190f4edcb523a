//! Starting one of the target's programs: directly, under qemu or under Wine.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use crate::target::QEMU;
use crate::wine;

/// A command that runs one of the target's programs with just these variables.
pub(crate) fn command(words: &[OsString], mut variables: BTreeMap<OsString, OsString>) -> Command {
    if cfg!(wine) {
        return wine::command(words, variables);
    }
    let mut emulator = Vec::new();
    if cfg!(qemu) {
        emulator.extend(QEMU.map(OsString::from));
        if let Some(library) = variables.remove(OsStr::new("LD_PRELOAD")) {
            emulator.extend(["-E".into(), format!("LD_PRELOAD={}", library.display()).into()]);
        }
    }
    let words = [&emulator, words].concat();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env_clear().envs(variables);
    command
}
