//! Programs that fail on any loader, until `CLMUX_DEVICES` is set.

use crate::programs::{BLUR, ffmpeg};
use crate::stage::{Stage, on_both};

#[test]
#[ignore = "needs clpeak; run by `cargo xtask test --all`"]
fn clpeak_no_longer_trips_over_rusticls_empty_platform() {
    const DRIVERS: &[&str] = &["pocl", "rusticl"];
    // It still visits every platform; the other measurements only take longer.
    let clpeak = |stage: &Stage| stage.command("clpeak").arg("--kernel-latency");
    let failure = on_both(DRIVERS, |stage| {
        let outcome = stage.finish(clpeak(stage));
        (outcome.status.code(), outcome.stdout.contains("Platform: rusticl"))
    });
    assert_eq!(failure, (Some(255), true));

    let stage = Stage::ours(DRIVERS);
    let report = stage.output(clpeak(&stage).env("CLMUX_DEVICES", "all"));
    assert!(report.contains("Kernel launch latency") && !report.contains("rusticl"), "{report}");
}

#[test]
#[ignore = "needs ffmpeg; run by `cargo xtask test --all`"]
fn ffmpeg_no_longer_has_to_choose_between_two_devices() {
    let with_two = |stage: &Stage| ffmpeg(stage, BLUR).env("POCL_DEVICES", "basic pthread");
    let succeeded = on_both(&["pocl"], |stage| {
        stage.finish(with_two(stage)).logs(&["More than one matching device"]).status.success()
    });
    assert!(!succeeded);

    let stage = Stage::ours(&["pocl"]);
    let with_one = stage.output(ffmpeg(&stage, BLUR));
    for choice in ["cpu:0", "cpu:1"] {
        assert_eq!(stage.output(with_two(&stage).env("CLMUX_DEVICES", choice)), with_one);
    }
}
