//! Running a child process under a time limit, and looking at what it did.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fmt};

use wait_timeout::ChildExt;

use crate::machine::root;
use crate::{launch, target};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(180);

/// A child process, not yet started. It has no variables but those it is given.
#[derive(Clone)]
#[must_use]
pub struct Run {
    words: Vec<OsString>,
    variables: BTreeMap<OsString, OsString>,
    folder: PathBuf,
    checked: bool,
    patience: Duration,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        Self {
            words: vec![program.as_ref().into()],
            variables: BTreeMap::new(),
            folder: folder.into(),
            checked: false,
            patience: PATIENCE,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    /// Sets a variable to a list of paths.
    pub fn env_list(self, name: &str, paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let paths: Vec<_> = paths.into_iter().map(target::spelt).collect();
        self.env(name, paths.join(OsStr::new(target::SEPARATOR)))
    }

    pub fn without(mut self, name: &str) -> Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    /// Has the program get `loader`, whose folder has it as `libOpenCL.so.1`.
    pub fn on_loader(self, loader: &Path) -> Self {
        self.env("LD_LIBRARY_PATH", loader.parent().unwrap()).env("EXPECTED_LOADER", loader)
    }

    pub fn logging(self, level: &str) -> Self {
        self.env("CLMUX_LOG", level)
    }

    /// Runs the program by way of another, which these words start.
    pub fn under(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.splice(..0, words.into_iter().map(|word| word.as_ref().into()));
        self.unchecked()
    }

    /// Runs the program under Valgrind if `CLMUX_TEST_VALGRIND` is set.
    pub(crate) fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    /// For a run that Valgrind would disturb, or whose real drivers it would blame.
    pub fn unchecked(self) -> Self {
        Self { checked: false, ..self }
    }

    /// For a run that takes long even when it does not hang.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// For a test that must talk to the child while it runs.
    pub fn command(mut self) -> Command {
        if self.checked && env::var_os("CLMUX_TEST_VALGRIND").is_some() {
            let suppressions =
                format!("--suppressions={}", root().join("tests/data/valgrind.supp").display());
            let leaks = [
                "--leak-check=full",
                "--show-leak-kinds=definite",
                "--errors-for-leak-kinds=definite",
            ];
            self = self.under(leaks).under([
                "valgrind",
                "--quiet",
                "--error-exitcode=99",
                "--fair-sched=yes",
                &suppressions,
            ]);
        }
        let mut command = launch::command(&self.words, self.variables);
        command.current_dir(self.folder).stdin(Stdio::null());
        command
    }

    /// Runs it to its end, whatever that is.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let patience = self.patience;
        let mut command = self.command();
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let hung = child.wait_timeout(patience).unwrap().is_none();
        _ = child.kill();
        let outcome = Outcome {
            status: child.wait().unwrap(),
            stdout: text_of(stdout),
            stderr: text_of(stderr),
        };
        assert!(!hung, "{command:?} hung: {outcome}");
        outcome
    }

    /// Runs it, and requires success.
    #[track_caller]
    pub fn ok(self) -> Outcome {
        let outcome = self.finish();
        assert!(outcome.status.success(), "{outcome}");
        outcome
    }

    /// Runs it, and requires success and exactly these lines on stdout.
    #[track_caller]
    pub fn prints(self, lines: &[&str]) -> Outcome {
        let outcome = self.ok();
        assert_eq!(outcome.lines(), lines, "{outcome}");
        outcome
    }
}

fn text_of(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A path in `words` may have slashes where Windows has backslashes.
fn has_all(line: &str, words: &[&str]) -> bool {
    let slashed = if cfg!(wine) { line.replace('\\', "/") } else { String::new() };
    words.iter().all(|word| line.contains(word) || slashed.contains(word))
}

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn lines(&self) -> Vec<&str> {
        self.stdout.lines().collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with("clmux: warn:")).collect()
    }

    /// Requires exactly one warning, with all of `words` in it.
    #[track_caller]
    pub fn warns_once(&self, words: &[&str]) {
        let right = matches!(self.warnings()[..], [warning] if has_all(warning, words));
        assert!(right, "expected one warning with {words:?}: {self}");
    }

    /// Requires a line on stderr with all of `words` in it.
    #[track_caller]
    pub fn logs(&self, words: &[&str]) -> &Self {
        let found = self.stderr.lines().any(|line| has_all(line, words));
        assert!(found, "expected a line with {words:?}: {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
