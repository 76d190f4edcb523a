use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

pub(crate) use clmux_tests::computing;
use clmux_tests::{Outcome, Run, Sandbox};
use serde_json::Value;

/// The sandbox's own command.
pub(crate) fn clmux(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.command(sandbox.path("prefix/bin/clmux")).args(arguments)
}

/// A shell script in the sandbox, with the sandbox's command as `clmux`.
pub(crate) fn shell(sandbox: &Sandbox, script: &str) -> Run {
    let path = format!("{}:/usr/sbin:/usr/bin:/sbin:/bin", sandbox.path("prefix/bin").display());
    sandbox.command("bash").args(["-ec", script]).env("PATH", path)
}

/// The doctor's JSON.
pub(crate) struct Report(pub(crate) Value);

impl Report {
    #[track_caller]
    pub(crate) fn of(run: Run) -> Self {
        let outcome = run.finish();
        let json: Value =
            serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"));
        assert_eq!(outcome.status.code(), Some((json["ok"] != true).into()), "{outcome}");
        Self(json)
    }

    pub(crate) fn is_ok(&self) -> bool {
        self.0["ok"] == true
    }

    /// One field of each item of a list.
    pub(crate) fn column(&self, list: &str, field: &str) -> Vec<&str> {
        let items = self.0[list].as_array().unwrap().iter();
        items
            .map(|item| item.pointer(&format!("/{field}")).and_then(Value::as_str).unwrap_or("-"))
            .collect()
    }

    pub(crate) fn faults(&self) -> Vec<&str> {
        let both =
            self.column("findings", "code").into_iter().zip(self.column("findings", "severity"));
        both.filter_map(|(code, severity)| (severity == "fault").then_some(code)).collect()
    }

    /// The command of the finding with this code and all these words in its cause.
    #[track_caller]
    pub(crate) fn remedy(&self, code: &str, words: &[&str]) -> &str {
        let findings = &self.0["findings"];
        let found = findings.as_array().unwrap().iter().find(|finding| {
            finding["code"] == code
                && words.iter().all(|word| finding["cause"].as_str().unwrap().contains(word))
        });
        found
            .and_then(|finding| finding["command"].as_str())
            .unwrap_or_else(|| panic!("no {code} with {words:?}: {findings:#}"))
    }
}

pub(crate) fn doctor(sandbox: &Sandbox) -> Run {
    shell(sandbox, "exec clmux doctor --json")
}

/// Requires failure, with all of `words` in one line of the message.
#[track_caller]
pub(crate) fn refused(run: Run, words: &[&str]) -> Outcome {
    let outcome = run.finish();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    outcome.logs(words);
    outcome
}

pub(crate) fn text_of(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap()
}

#[track_caller]
pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never came to pass");
        std::thread::sleep(Duration::from_millis(20));
    }
}
