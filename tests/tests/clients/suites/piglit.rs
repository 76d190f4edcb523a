//! piglit's OpenCL tests, from Debian's package.

use std::fs;
use std::path::{Path, PathBuf};

use clmux_tests::Outcome;
use clmux_tests::machine::packaged_file;

use super::compare::Verdicts;
use super::rig::Rig;

/// One of piglit's programs, or a file for its `cl-program-tester`.
pub(super) struct Test {
    pub(super) name: String,
    program: PathBuf,
    file: Option<PathBuf>,
}

/// The programs whose names begin with `start`.
pub(super) fn programs(start: &str) -> Vec<Test> {
    let mut tests = Vec::new();
    for program in sorted_entries(&packaged_file("piglit", "/piglit/bin")) {
        let name = program.file_name().unwrap().to_str().unwrap().to_owned();
        if name.starts_with(start) && name != "cl-program-tester" {
            tests.push(Test { name, program, file: None });
        }
    }
    tests
}

/// The first and then every `step`th program test of each folder in and below `top`.
pub(super) fn files(top: &str, step: usize) -> Vec<Test> {
    let bin = packaged_file("piglit", "/piglit/bin");
    let root = bin.parent().unwrap();
    let (mut folders, mut tests) = (vec![root.join(top)], Vec::new());
    while let Some(folder) = folders.pop() {
        let entries = sorted_entries(&folder);
        folders.extend(entries.iter().filter(|path| path.is_dir()).cloned());
        let is_test =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "cl" || it == "program_test");
        for file in entries.into_iter().filter(is_test).step_by(step) {
            let name = file.strip_prefix(root).unwrap().display().to_string();
            tests.push(Test { name, program: bin.join("cl-program-tester"), file: Some(file) });
        }
    }
    tests
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    paths
}

pub(super) fn verdicts(rig: &Rig, tests: &[Test]) -> Verdicts {
    let mut verdicts = Verdicts::new();
    for test in tests {
        let run = rig.command(&test.program).args(&test.file);
        // A hang then has a status, and so is a verdict like any other.
        let outcome = rig.finish(run.under(["timeout", "--kill-after=5", "170"]));
        verdicts.extend(verdicts_in(&test.name, &outcome));
    }
    verdicts
}

/// The verdict of the test itself, and those of its subtests.
fn verdicts_in(name: &str, outcome: &Outcome) -> Verdicts {
    let mut verdicts = Verdicts::new();
    let mut result = "no result";
    for line in outcome.stdout.lines() {
        if let Some(rest) = line.strip_prefix(r#"PIGLIT: {"result": ""#) {
            result = rest.split('"').next().unwrap();
        } else if let Some(rest) = line.strip_prefix(r#"PIGLIT: {"subtest": {""#) {
            let (subtest, verdict) = rest.rsplit_once(r#"" : ""#).unwrap();
            // Numbered, since subtests may share a name.
            let subtest = format!("{name}, {}: {subtest}", verdicts.len() + 1);
            verdicts.insert(subtest, verdict.split('"').next().unwrap().into());
        }
    }
    // A program may still crash after it has printed its result.
    let status = outcome.status;
    let verdict = if status.success() { result.into() } else { format!("{result}, {status}") };
    verdicts.insert(name.into(), verdict);
    verdicts
}
