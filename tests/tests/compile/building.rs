//! Compiling with the real ocloc.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use clmux_tests::{Run, Sandbox};

use crate::{KERNEL, compile, current_ocloc, exits};

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// A GPU other than `pvc` that has `double`.
fn with_doubles() -> &'static str {
    if current_ocloc().is_some() { "bmg" } else { "skl" }
}

/// Saves `text` as `name`, and compiles it to `k.spv`.
fn build(sandbox: &Sandbox, name: &str, text: impl AsRef<[u8]>) -> Run {
    sandbox.write(name, text);
    compile(sandbox, &[name, "-o", "k.spv"])
}

/// What `run` writes, without a word.
#[track_caller]
fn spirv(sandbox: &Sandbox, run: Run) -> Vec<u8> {
    assert_eq!(exits(run, 0).stderr, "");
    let bytes = fs::read(sandbox.path("k.spv")).unwrap();
    fs::remove_file(sandbox.path("k.spv")).unwrap();
    assert!(bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()));
    bytes
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_source_gives_the_same_spirv_however_it_is_saved() {
    let sandbox = Sandbox::new();
    let text = format!("// Größe\n#define LONG \\\n  1\n{KERNEL}");
    let clean = spirv(&sandbox, build(&sandbox, "k.cl", &text));
    let latin1 = text.chars().map(|character| character as u8).collect();
    let forms = [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.trim_end().into()];
    for form in forms.map(String::into_bytes).into_iter().chain([latin1]) {
        assert_eq!(spirv(&sandbox, build(&sandbox, "k.cl", form)), clean);
    }
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    exits(build(&sandbox, "k.cl", utf16), 1).logs(&["k.cl: fatal error: UTF-16"]);
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn an_error_has_the_name_as_typed_and_the_line_and_leaves_the_output_alone() {
    let sandbox = Sandbox::new();
    let output = sandbox.write("k.spv", "earlier");
    let absolute = sandbox.path("k.cl");
    for name in ["k.cl", "./k.cl", "my kernels/é.cl", r"a\n.cl", absolute.to_str().unwrap()] {
        let failed = exits(build(&sandbox, name, format!("{KERNEL}\nconstant int n = nope;\n")), 1);
        assert!(failed.stderr.starts_with(&format!("{name}:3:18: error: ")), "{failed}");
        failed.logs(&["clmux: cannot compile", name]);
        assert_eq!(fs::read(&output).unwrap(), b"earlier");
    }
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn an_error_shows_whatever_else_is_in_the_log() {
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("k.cl", "#warning first\nconstant int n = nope;\n"),
        ("k.cl", "\nconstant int n = nope; // a Warning\n"),
        ("warning.cl", "\nconstant int n = nope;\n"),
    ] {
        exits(build(&sandbox, name, text), 1).logs(&[&format!("{name}:2:18: error: ")]);
    }
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn an_error_at_the_end_of_the_source_is_on_its_last_line() {
    let sandbox = Sandbox::new();
    exits(build(&sandbox, "k.cl", "\nkernel void open() {\n  return;\n"), 1)
        .logs(&["k.cl:3:", "expected '}'"]);
    assert!(!sandbox.path("k.spv").exists());
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_header_beside_the_source_beats_one_in_the_current_folder_and_its_warning_shows() {
    let sandbox = Sandbox::new();
    sandbox.write("shared.h", "#error the wrong header\n");
    sandbox.write("my kernels/shared.h", "\n#warning the right header\n");
    let built = exits(build(&sandbox, "my kernels/k.cl", "#include \"shared.h\"\n"), 0);
    let start =
        "In file included from my kernels/k.cl:1:\nmy kernels/shared.h:2:2: warning: the right";
    assert!(built.stderr.starts_with(start), "{built}");
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn build_options_arrive_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("my headers/one.h", "#define NAME one\n");
    let plain = spirv(&sandbox, build(&sandbox, "k.cl", KERNEL));
    let text = "#include <one.h>\nkernel void NAME(POINTER n) { *n = N; }\n";
    let options = ["--", "-I", "my headers", "-DPOINTER=global int *", "-D", "N=1"];
    assert_eq!(spirv(&sandbox, build(&sandbox, "k.cl", text).args(options)), plain);
    exits(build(&sandbox, "k.cl", KERNEL).args(["--", "-bogus"]), 1).logs(&["-bogus"]);
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_device_brings_its_features_and_each_one_named_must_accept_the_source() {
    let sandbox = Sandbox::new();
    let gpu = with_doubles();
    let doubles = || build(&sandbox, "k.cl", KERNEL.replace("int", "double"));
    spirv(&sandbox, doubles().args(["--device", gpu, "--device", "pvc"]));
    spirv(&sandbox, compile(&sandbox, &["--device", gpu, "pvc", "k.cl", "-o", "k.spv"]));
    exits(compile(&sandbox, &["--device", gpu, "-o", "k.spv"]), 1).logs(&["no source file"]);
    exits(doubles().args(["--device", gpu, "tgllp"]), 1).logs(&["cannot compile k.cl for tgllp"]);
    exits(doubles().args(["--device", "nope"]), 1).logs(&["cannot compile k.cl for nope"]);
    assert!(!sandbox.path("k.spv").exists());
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_family_stands_for_each_of_its_devices_and_a_range_is_refused() {
    let sandbox = Sandbox::new();
    spirv(&sandbox, build(&sandbox, "k.cl", KERNEL).args(["--device", "xe-hpc"]));
    // The first of this family has no `double`, and a later one has.
    let refusing = "#ifdef cl_khr_fp64\n#error not the first\n#endif\n";
    exits(build(&sandbox, "k.cl", refusing).args(["--device", "xe"]), 1)
        .logs(&["cannot compile k.cl for xe (12."]);
    for range in ["tgllp:pvc", "nope:x", "*"] {
        exits(build(&sandbox, "k.cl", KERNEL).args(["--device", range]), 1).logs(&["is a range"]);
    }
    assert!(!sandbox.path("k.spv").exists());
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_device_may_go_by_its_number_or_its_pci_id() {
    let sandbox = Sandbox::new();
    spirv(&sandbox, build(&sandbox, "k.cl", KERNEL).args(["--device", "12.60.7,0x0bd5"]));
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn the_devices_that_the_help_and_an_error_name_are_known() {
    let sandbox = Sandbox::new();
    let help = compile(&sandbox, &["--help"]).ok().stdout;
    let words: Vec<_> =
        help.split("An Intel GPU, such as").nth(1).unwrap().split([' ', ',']).collect();
    let ["", first, "or", second, ..] = words[..] else { panic!("{help}") };
    let refusal = exits(build(&sandbox, "k.cl", KERNEL).args(["--device", "nope"]), 1).stderr;
    let listed = refusal.split("this ocloc knows ").nth(1).unwrap().split(',').next().unwrap();
    for device in [first, second, listed] {
        spirv(&sandbox, build(&sandbox, "k.cl", KERNEL).args(["--device", device]));
    }
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_missing_feature_suggests_a_device() {
    let sandbox = Sandbox::new();
    exits(build(&sandbox, "k.cl", "#error needs cl_khr_fp64\n"), 1).logs(&["try `--device"]);
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn devices_that_would_get_different_code_are_refused() {
    let sandbox = Sandbox::new();
    let text = format!("#ifdef cl_khr_fp64\n{KERNEL}#endif\n");
    let gpu = with_doubles();
    exits(build(&sandbox, "k.cl", text).args(["--device", &format!("{gpu},tgllp")]), 1)
        .logs(&[&format!("different SPIR-V for {gpu} and tgllp")]);
    assert!(!sandbox.path("k.spv").exists());
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn the_output_is_an_ordinary_file_and_a_link_to_it_stays_a_link() {
    let sandbox = Sandbox::new();
    let real = sandbox.write("real.spv", "earlier");
    let mode = || fs::metadata(&real).unwrap().permissions().mode();
    let (link, ordinary) = (sandbox.link("k.spv", "real.spv"), mode());
    exits(build(&sandbox, "k.cl", KERNEL), 0);
    assert!(link.is_symlink() && fs::read(&real).unwrap().starts_with(&SPIRV_MAGIC.to_le_bytes()));
    assert_eq!(mode(), ordinary);
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn the_output_may_be_a_pipe() {
    let sandbox = Sandbox::new();
    let in_file = spirv(&sandbox, build(&sandbox, "k.cl", KERNEL));
    sandbox.link("pipe", "/proc/self/fd/1");
    for name in ["pipe", "-"] {
        let piped = compile(&sandbox, &["k.cl", "-o", name]).command().output().unwrap();
        assert_eq!(piped.stdout, in_file);
    }
    let log = sandbox.write("log", "earlier");
    let appending = ["sh", "-c", r#""$@" >> log"#, "sh"];
    compile(&sandbox, &["k.cl", "-o", "/dev/stdout"]).under(appending).ok();
    assert_eq!(fs::read(log).unwrap(), [b"earlier", &in_file[..]].concat());
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn a_path_that_cannot_serve_is_named_and_nothing_is_lost() {
    let sandbox = Sandbox::new();
    let source = sandbox.write("k.cl", KERNEL);
    for (from, to, cause) in [
        ("k.cl", "./k.cl", "is the source itself"),
        ("k.cl", "absent/k.spv", "cannot write absent/k.spv"),
        ("prefix", "k.spv", "prefix is not a regular file"),
        ("a\"b.cl", "k.spv", "no double quote"),
    ] {
        exits(compile(&sandbox, &[from, "-o", to]), 1).logs(&[cause]);
    }
    assert_eq!(fs::read_to_string(source).unwrap(), KERNEL);
}
