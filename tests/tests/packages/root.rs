//! A throwaway Debian system, in which packages are really installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use clmux_tests::machine::{output_of, target_dir};
use tempfile::TempDir;

use crate::PACKAGES;

/// A driver and a compiler, but no loader.
const CONTENTS: &str = "pocl-opencl-icd,gcc,libc6-dev,pkgconf";

/// The machine's own release of Debian from its own mirror, with the lists of packages at hand.
static PRISTINE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = target_dir().join("debian-roots");
    let pristine = folder.join("pristine");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();

    let mut apt = Command::new("apt-get");
    apt.args(["indextargets", "--format", "$(RELEASE) $(REPO_URI)", "Label: Debian"]);
    let sources = output_of(&mut apt);
    let source = sources.lines().filter_map(|line| line.split_once(' ')).min();
    let (release, mirror) = source.expect("APT knows no Debian mirror");
    let mut make = Command::new("mmdebstrap");
    make.args([
        "--quiet",
        "--variant=apt",
        "--architectures=amd64,i386",
        "--skip=cleanup/apt/lists",
    ]);
    make.args([
        "--dpkgopt=force-unsafe-io",
        "--aptopt=APT::Install-Recommends false",
        "--include",
        CONTENTS,
    ]);
    output_of(make.arg(release).arg(&pristine).arg(mirror));
    pristine
});

pub(crate) struct Root(TempDir);

impl Root {
    /// It has our package in `/tmp/packages`, not yet installed.
    pub(crate) fn new() -> Self {
        let root = Self(TempDir::new_in(PRISTINE.parent().unwrap()).unwrap());
        for entry in fs::read_dir(&*PRISTINE).unwrap().map(Result::unwrap) {
            // Hard links will do for the bulk, since dpkg replaces files and never writes into them.
            let how = if entry.file_name() == "usr" { "-al" } else { "-a" };
            output_of(Command::new("cp").arg(how).arg(entry.path()).arg(root.0.path()));
        }
        fs::create_dir(root.path("tmp/packages")).unwrap();
        let name = PACKAGES.deb.file_name().unwrap();
        fs::copy(&PACKAGES.deb, root.path("tmp/packages").join(name)).unwrap();
        root
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a script in its `/tmp`, and gives all that it printed. It must succeed.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        let enter = r#"mount --rbind /dev "$0/dev"; mount --rbind /proc "$0/proc"; mount --rbind /sys "$0/sys"
            exec chroot "$0" bash -euo pipefail -c "cd /tmp; $1" 2>&1"#;
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-ec", enter]).arg(self.0.path()).arg(script);
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("HOME", "/tmp");
        let output = command.env("DEBIAN_FRONTEND", "noninteractive").output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "`{script}` ended with {}:\n{text}", output.status);
        text
    }

    /// The names of the packages that are installed.
    pub(crate) fn installed(&self) -> Vec<String> {
        let all =
            self.run(r"dpkg-query --show --showformat='${db:Status-Status} ${binary:Package}\n'");
        all.lines().filter_map(|line| Some(line.strip_prefix("installed ")?.into())).collect()
    }
}
