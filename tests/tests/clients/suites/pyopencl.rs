//! The tests in pyopencl's source package, run on the wheel of the same release.

use std::fs;
use std::time::Duration;

use super::compare::Verdicts;
use super::rig::Rig;
use crate::stage::installed;

/// `record.py` ends a test that hangs, long before this.
const PATIENCE: Duration = Duration::from_secs(4 * 3600);

/// Runs the tests in `test/test_NAME.py` for each of `files`, but for those whose names begin as
/// one of `left_out`.
pub(super) fn verdicts(rig: &Rig, files: &[&str], left_out: &[&str]) -> Verdicts {
    let (folder, sandbox) = (installed("pyopencl-tests"), &rig.stage.sandbox);
    sandbox.write("plugins/record.py", include_str!("record.py"));
    let notes = sandbox.write("verdicts.txt", "");
    let pytest = rig
        .command(folder.join("bin/python"))
        // Other runs share that folder, so nothing is written there.
        .args(["-B", "-m", "pytest", "-p", "no:cacheprovider", "-p", "record"])
        // The loader's log must reach stderr.
        .args(["--capture=no", "--tb=line"])
        .args(files.iter().map(|name| folder.join(format!("source/test/test_{name}.py"))))
        .args(left_out.iter().map(|name| format!("--deselect=test/{name}")))
        .env("PYTHONPATH", sandbox.path("plugins"))
        .env("PYTHONHASHSEED", "0")
        .within(PATIENCE);

    let mut verdicts = Verdicts::new();
    loop {
        let status = rig.finish(pytest.clone()).status.to_string();
        let notes = fs::read_to_string(&notes).unwrap();
        let mut unfinished = None;
        for line in notes.lines() {
            let (name, state) = line.split_once('\t').unwrap();
            if state != "started" {
                verdicts.insert(name.into(), state.into());
                unfinished = None;
            } else if !verdicts.contains_key(name) {
                unfinished = Some(name);
            }
        }
        // How the process ended is the verdict of the test that it was in, or else one of its own.
        verdicts.insert(unfinished.unwrap_or("pytest itself").into(), status);
        if unfinished.is_none() {
            return verdicts;
        }
    }
}
