//! Each program on Debian's PoCL, with equal results on both loaders.

use std::collections::BTreeMap;
use std::fs;

use clmux_tests::Run;
use clmux_tests::machine::packaged_file;

use crate::stage::{Stage, installed, on_both};

const POCL: &[&str] = &["pocl"];

/// An element-wise kernel, a reduction and a scan, over 0 to 999.
const PYOPENCL: &str = "
import numpy, pyopencl, pyopencl.array as array
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
numbers = array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
print(array.sum(numbers * numbers).get(), array.cumsum(numbers).get()[-1])
";
const PYOPENCL_SUMS: &str = "332833500 499500\n";

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn debians_pyopencl() {
    let sums = on_both(POCL, |stage| {
        stage.output(stage.command("/usr/bin/python3").args(["-c", PYOPENCL]))
    });
    assert_eq!(sums, PYOPENCL_SUMS);
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn pypis_pyopencl_keeps_to_its_own_ocl_icd_except_under_clmux_run() {
    let python = installed("pyopencl").join("bin/python");
    let stage = Stage::ours(POCL);
    assert_eq!(stage.output(stage.clmux_run(&python).args(["-c", PYOPENCL])), PYOPENCL_SUMS);

    let find = "import pathlib, pyopencl as cl
print(*pathlib.Path(cl.__path__[0]).glob('.libs/libOpenCL*'), end='')";
    let own = stage.command(&python).args(["-c", find]).ok().stdout;
    let stage = Stage { loader: own.into(), ..Stage::ours(POCL) };
    // Ours is on the library path, in vain.
    let plain = stage.sandbox.command(&python).args(["-c", PYOPENCL]);
    assert_eq!(stage.output(plain), PYOPENCL_SUMS);
}

/// Prints a checksum for each of two frames of a test picture, which goes to a device and back.
pub(crate) fn ffmpeg(stage: &Stage, filter: &str) -> Run {
    let words = format!(
        "-v error -init_hw_device opencl=d -filter_hw_device d -f lavfi -i testsrc=64x64:r=1:d=2 \
         -vf format=rgba,hwupload,{filter},hwdownload,format=rgba -f framemd5 -"
    );
    stage.command("ffmpeg").args(words.split(' '))
}

pub(crate) const BLUR: &str = "avgblur_opencl=3";

#[test]
#[ignore = "needs ffmpeg; run by `cargo xtask test --all`"]
fn ffmpeg_blurs() {
    let [blurred, sharp] =
        on_both(POCL, |stage| [BLUR, "null"].map(|filter| stage.output(ffmpeg(stage, filter))));
    assert_eq!(blurred.lines().filter(|line| !line.starts_with('#')).count(), 2, "{blurred}");
    assert_ne!(blurred, sharp);
}

#[test]
#[ignore = "needs CLBlast; run by `cargo xtask test --all`"]
fn clblast_passes_its_test_of_axpy() {
    let report = on_both(POCL, |stage| stage.output(stage.command("clblast_test_xaxpy").arg("-q")));
    let total = |verdict| -> u32 {
        let counts = report.lines().filter_map(|line| line.split_once(verdict));
        counts.map(|(count, _)| count.trim().parse::<u32>().unwrap()).sum()
    };
    let (passed, failed) = (total("test(s) passed"), total("test(s) failed"));
    eprintln!("CLBlast: {passed} cases passed and {failed} failed");
    assert!(passed > 0 && failed == 0, "{report}");
}

#[test]
#[ignore = "needs clpeak; run by `cargo xtask test --all`"]
fn clpeak_measures_the_same_device() {
    let labels = on_both(POCL, |stage| {
        let report = stage.output(stage.command("clpeak").arg("--kernel-latency"));
        // These are measured anew each time.
        let varies =
            |label: &&str| ["latency", "frequency"].iter().any(|word| label.contains(word));
        let steady = |line| str::split(line, ':').next().filter(varies).unwrap_or(line).trim();
        report.lines().map(steady).map(str::to_owned).collect::<Vec<_>>()
    });
    assert!(labels.iter().any(|label| label == "Kernel launch latency"), "{labels:?}");
}

const MD5_OF_CLMUX: &str = "a48e3389346cd90f797c598e6b165855";

fn crack(stage: &Stage, hashcat: Run) -> String {
    // Without XDG_DATA_HOME it writes to the real home folder, whatever HOME says.
    let hashcat = hashcat.env("XDG_DATA_HOME", stage.sandbox.path("data"));
    let options = "--hash-type=0 --attack-mode=3 --quiet --force --potfile-disable";
    stage.output(hashcat.args(options.split(' ')).args([MD5_OF_CLMUX, "cl?l?l?l"]))
}

#[test]
#[ignore = "compiles kernels for minutes; run by `cargo xtask test --clients`"]
fn hashcat_finds_a_known_md5_and_gets_ours_from_clmux_run() {
    let found = on_both(POCL, |stage| {
        let is_ours = stage.loader == stage.sandbox.loader();
        crack(stage, if is_ours { stage.clmux_run("hashcat") } else { stage.command("hashcat") })
    });
    assert_eq!(found.trim(), format!("{MD5_OF_CLMUX}:clmux"));
}

#[test]
#[ignore = "compiles kernels for minutes; run by `cargo xtask test --clients`"]
fn hashcat_finds_it_under_the_checker_with_no_error() {
    let stage = Stage::ours(POCL);
    let check = stage.command(stage.sandbox.path("prefix/bin/clmux"));
    let found = crack(&stage, check.args(["check", "--error-exitcode=9", "--", "hashcat"]));
    assert_eq!(found.trim(), format!("{MD5_OF_CLMUX}:clmux"));
}

#[test]
#[ignore = "the package takes 2 GB; run by `cargo xtask test --clients`"]
fn piglits_api_programs_give_the_same_verdicts() {
    let folder = packaged_file("piglit", "/piglit/bin");
    let names = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.starts_with("cl-api-")).collect();
    let verdicts: BTreeMap<_, _> = on_both(POCL, |stage| {
        let verdict = |name| {
            let outcome = stage.finish(stage.command(folder.join(name)));
            let last =
                outcome.stdout.lines().rfind(|line| line.starts_with(r#"PIGLIT: {"result""#));
            last.and_then(|line| line.split('"').nth(3))
                .map_or(outcome.status.to_string(), Into::into)
        };
        names.iter().map(|name| (name, verdict(name))).collect()
    });
    let (passed, others): (Vec<_>, Vec<_>) = verdicts.iter().partition(|(_, is)| *is == "pass");
    eprintln!("piglit: {} of {} programs pass; the others: {others:?}", passed.len(), names.len());
    // How many pass depends on PoCL's version. This is against both failing for a common cause.
    assert!(passed.len() >= 35);
}

#[test]
#[ignore = "compiles kernels for minutes; run by `cargo xtask test --clients`"]
fn hashcat_gets_a_control_on_a_warm_cache_and_keeps_none() {
    let stage = Stage::ours(POCL);
    let builds_under = |controls: &[&str]| {
        let trace = stage.command(stage.sandbox.path("prefix/bin/clmux"));
        let found =
            crack(&stage, trace.args(["trace", "-o", "calls"]).args(controls).arg("hashcat"));
        assert_eq!(found.trim(), format!("{MD5_OF_CLMUX}:clmux"));
        let calls = fs::read_to_string(stage.sandbox.path("calls")).unwrap();
        calls.matches("clCreateProgramWithSource(").count()
    };
    let (cold, control) = (builds_under(&[]), ["--build-options=-DUNUSED"]);
    assert!(cold > 0);
    assert_eq!([&control[..], &control, &[]].map(builds_under), [cold, 0, 0]);
}
