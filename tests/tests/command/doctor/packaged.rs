//! Snaps, Flatpaks and AppImages. Their launchers are mocks, which start nothing.

use std::fs;

use clmux_tests::{Build, Sandbox, program};

use crate::support::{Report, computing, shell};

fn examine(sandbox: &Sandbox, options: &str) -> Report {
    Report::of(shell(sandbox, &format!("PATH=$PWD/bin:$PATH clmux doctor --json {options}")))
}

#[test]
fn a_confined_program_is_said_not_to_see_these_drivers_however_it_is_started() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let launcher = Build::new("int main(void) {}");
    sandbox.link("bin/bench.gpu", sandbox.put("bin/snap", &launcher));
    let flatpak = sandbox.put("bin/flatpak", &launcher);
    let line = format!("exec {} run --branch=stable org.x.Bench \"$@\"", flatpak.display());
    sandbox.write("bin/org.x.Bench", format!("#!/bin/sh\n{line}\n"));
    shell(&sandbox, "chmod +x bin/org.x.Bench").ok();
    for (words, kind, name) in [
        ("bench.gpu", "a snap", "snap connections bench"),
        ("snap run bench", "a snap", "snap connections bench"),
        ("org.x.Bench", "a Flatpak", " org.x.Bench "),
        ("flatpak --user run --branch=stable org.x.Bench", "a Flatpak", " org.x.Bench "),
    ] {
        let report = examine(&sandbox, &format!("-- {words}"));
        assert_eq!(report.faults(), ["packaged_program"]);
        assert!(report.remedy("packaged_program", &[kind, "sees neither"]).contains(name));
    }
    let report = examine(&sandbox, "--program bench.gpu");
    assert_eq!(report.finding("packaged_program", &["a snap"])["severity"], "note");
    assert_eq!(examine(&sandbox, "-- snap list").faults(), ["program_not_reached"]);
}

#[test]
fn an_app_image_is_a_note() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let app = program("int main(void) { print_platforms(); }");
    let mut bytes = fs::read(app.path()).unwrap();
    bytes[8..11].copy_from_slice(b"AI\x02");
    sandbox.write("marked", bytes);
    shell(&sandbox, "install marked app").ok();
    let report = examine(&sandbox, "-- ./app");
    assert!(report.is_ok() && report.faults().is_empty());
    report.finding("packaged_program", &["an AppImage", "its own libraries"]);
}

#[test]
fn only_a_real_snap_or_flatpak_is_said_to_be_out_of_reach() {
    let sandbox = Sandbox::new();
    // SNAP is also a well-known benchmark.
    let snap = sandbox.put("snap", &Build::new("int main(void) {}"));
    sandbox.link("bench", &snap);
    sandbox.link("flatpak", &snap);
    sandbox.write("org.x.Bench", "#!/bin/sh\nexec ./flatpak run org.x.Bench\n");
    let said =
        |words| shell(&sandbox, &format!("chmod +x org.*; clmux run -- {words}")).ok().stderr;
    assert_eq!(said("./snap input output"), "");
    assert_eq!(said("cat org.x.Bench"), "");
    assert!(said("./bench").contains("it is a snap"));
    assert!(said("./org.x.Bench").contains("it is a Flatpak"));
}
