//! A current ocloc for `tests/tests/compile`: Debian sid's, unpacked in `target/clients/ocloc` with
//! all that it needs, down to the C library. Nothing is installed on the machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::packages::{self, need};
use crate::shell::{Run, target_dir};

/// The driver's package brings the compilers that ocloc loads.
const PACKAGES: [&str; 2] = ["intel-ocloc", "intel-opencl-icd"];
/// A pattern, which matches nothing once sid has dropped these.
const LEGACY: &str = "?name(^intel-ocloc-legacy$)|?name(^intel-opencl-icd-legacy$)";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Unpacks what sid has today, unless that is there already, and returns the libraries' folder.
pub(super) fn install() -> Result<PathBuf> {
    packages::ensure(&[need(
        "debian-archive-keyring",
        "test -e /usr/share/keyrings/debian-archive-keyring.gpg",
    )])?;
    let state = tempfile::tempdir()?;
    let state = state.path();
    configure_apt(state)?;
    apt_get(state).args(["update", "--error-on=any"]).run()?;
    let wanted = download(state).arg("--print-uris").read()?;

    let root = target_dir().join("clients/ocloc");
    let receipt = root.join("installed.txt");
    if !fs::read_to_string(&receipt).is_ok_and(|text| text == wanted) {
        eprintln!("About to unpack Debian sid's ocloc into {}", root.display());
        download(state).run()?;
        unpack(&state.join("archives"), &root)?;
        fs::write(receipt, wanted)?;
    }
    Ok(root.join("usr/lib/x86_64-linux-gnu"))
}

/// Has APT see sid alone and nothing installed, and keep all its files in `state`.
fn configure_apt(state: &Path) -> Result<()> {
    for folder in ["lists/partial", "archives/partial", "empty"] {
        fs::create_dir_all(state.join(folder))?;
    }
    fs::write(state.join("status"), "")?;
    let source = format!("deb [arch=amd64 signed-by={KEYRING}] {} sid main\n", mirror()?);
    fs::write(state.join("sources.list"), source)?;
    let here = state.display();
    // The machine's hooks would refresh and clean the machine's own caches.
    let settings = format!(
        r#"Dir::State "{here}";
        Dir::State::status "{here}/status";
        Dir::Cache "{here}";
        Dir::Etc::SourceList "{here}/sources.list";
        Dir::Etc::SourceParts "{here}/empty";
        Dir::Etc::Preferences "{here}/status";
        Dir::Etc::PreferencesParts "{here}/empty";
        APT::Default-Release "";
        Acquire::Languages "none";
        Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"#
    );
    Ok(fs::write(state.join("apt.conf"), settings)?)
}

/// The Debian mirror that the machine uses.
fn mirror() -> Result<String> {
    if let Ok(mirror) = env::var("CLMUX_TEST_DEBIAN_MIRROR") {
        return Ok(mirror);
    }
    let mut targets = Command::new("apt-get");
    targets.args(["indextargets", "--no-release-info", "--format=$(REPO_URI)"]);
    let sources = targets.read()?;
    let is_debian = |uri: &&str| ["/debian/", "/debian.list/"].iter().any(|end| uri.ends_with(end));
    sources.lines().find(is_debian).map(Into::into).context(
        "a current ocloc comes from Debian sid, and APT has no Debian mirror: name one in \
         CLMUX_TEST_DEBIAN_MIRROR",
    )
}

fn apt_get(state: &Path) -> Command {
    let mut command = Command::new("apt-get");
    command.args(["-qq", "--config-file"]).arg(state.join("apt.conf"));
    command
}

fn download(state: &Path) -> Command {
    let mut command = apt_get(state);
    command.args(["install", "--download-only", "--no-install-recommends"]);
    command.args(PACKAGES).arg(LEGACY);
    command
}

fn unpack(archives: &Path, root: &Path) -> Result<()> {
    if root.exists() {
        fs::remove_dir_all(root)?;
    }
    fs::create_dir_all(root)?;
    for entry in fs::read_dir(archives)? {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "deb") {
            Command::new("dpkg-deb").arg("--extract").arg(file).arg(root).run()?;
        }
    }
    Ok(())
}
