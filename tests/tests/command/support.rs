use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) use clmux_tests::computing;
use clmux_tests::{Outcome, Run, Sandbox, library};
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

/// Runs the rest of a line with no more rights than a file's owner has.
pub(crate) const POWERLESS: &str = "setpriv --bounding-set=-all --inh-caps=-all";

/// A script that runs as root, with the sandbox's `etc/` as `/etc/OpenCL`, and no GPU in sight.
pub(crate) fn as_root(sandbox: &Sandbox, script: &str) -> Run {
    sandbox.room_for("etc/any");
    let no_gpu = "for folder in /sys/bus/pci /sys/class/drm; do [ ! -d $folder ] || mount -t tmpfs none $folder; done";
    shell(sandbox, &format!("mount --bind etc /etc/OpenCL\n{no_gpu}\n{script}"))
        .without("OPENCL_VENDOR_PATH")
        .under(["unshare", "--map-root-user", "--mount"])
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
        crate::consistency::require(&json);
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
        let finding = self.finding(code, words);
        finding["command"].as_str().unwrap_or_else(|| panic!("no command: {finding:#}"))
    }

    #[track_caller]
    pub(crate) fn finding(&self, code: &str, words: &[&str]) -> &Value {
        let findings = &self.0["findings"];
        let found = findings.as_array().unwrap().iter().find(|finding| {
            finding["code"] == code
                && words.iter().all(|word| finding["cause"].as_str().unwrap().contains(word))
        });
        found.unwrap_or_else(|| panic!("no {code} with {words:?}: {findings:#}"))
    }
}

/// Requires that a machine with no fault gets none when its `driver` is named twice, disabled or left
/// out, but that there is nothing to run on. `doctor` gives the report after a line.
#[track_caller]
pub(crate) fn stays_healthy(driver: &Value, doctor: impl Fn(&str) -> Report) {
    let [name, library] = ["name", "library"].map(|field| driver[field].as_str().unwrap());
    for line in [
        format!("export OCL_ICD_FILENAMES='{library}'"),
        format!("export CLMUX_DRIVERS='!{name}'"),
        format!("clmux disable {name} >&2; trap 'clmux enable {name} >&2' EXIT"),
    ] {
        let report = doctor(&line);
        let is_about_the_choice =
            |code: &&str| ["all_left_out", "hidden_by_variable"].contains(code);
        let is_right =
            report.faults().iter().all(|code| !report.is_ok() && is_about_the_choice(code));
        assert!(is_right, "{line}: {:#}", report.0["findings"]);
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

/// A libstdc++ that has the oldest symbol version alone.
pub(crate) fn old_libstdcxx(sandbox: &Sandbox) -> PathBuf {
    let script = sandbox.write("old.map", "GLIBCXX_3.4 { global: *; };");
    let flag = format!("-Wl,--version-script={}", script.display());
    sandbox.put(
        "bundled/libstdc++.so.6",
        &library("int from_long_ago;").flag("-Wl,-soname,libstdc++.so.6").flag(flag),
    )
}
