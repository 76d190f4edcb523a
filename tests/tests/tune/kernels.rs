//! `CLMUX_KERNELS`

use std::fs;
use std::process::Command;

use clmux_tests::machine::output_of;
use clmux_tests::{Run, Sandbox, library};

use crate::support::{Tuning, scene, with_real};

const SOURCE: &str = "kernel void add(global int *a, int b) { a[get_global_id(0)] += b; }";
/// Users' edits lie under such names, so no release may change them.
const FILE: &str = "saved/add-147366e4ebf84bae.cl";
const OPTIONS: &str = "saved/add-147366e4ebf84bae.options";

/// It prints 7, unless its kernel is edited.
fn adding(sandbox: &Sandbox) -> Run {
    let program = scene(
        "",
        r#"platform_count(); REQUIRE(!chdir("/")); set_up(); launch(); SAY("%d", first_number())"#,
    );
    sandbox.real(&program).env("CLMUX_KERNELS", "saved")
}

fn with_fake() -> Sandbox {
    let sandbox = Sandbox::new();
    let fake = library(
        r#"static void *same(void *context) { return context; }
        #define ON_LOAD behaviour[SLOT_clCreateProgramWithSource] = behaviour[SLOT_clCreateProgramWithIL] = same
        #include "fake_driver.c""#,
    );
    sandbox.install("fake", &fake);
    sandbox
}

#[test]
fn a_source_is_saved_with_its_options_and_an_edit_is_built_and_kept() {
    for driver in ["pocl", "rusticl"] {
        let sandbox = with_real(driver);
        for added in ["off", "-w", "off"] {
            assert_eq!(
                adding(&sandbox).env("CLMUX_BUILD_OPTIONS", added).prints(&["7"]).stderr,
                ""
            );
        }
        assert_eq!([FILE, OPTIONS].map(|file| sandbox.text(file)), [SOURCE, "-DQ=1\n-DQ=1 -w\n"]);

        let edited = format!("\u{feff}// mine\r\n{}\r\n", SOURCE.replace("+= b", "+= \\\r\n6 * b"));
        sandbox.write(FILE, &edited);
        adding(&sandbox).prints(&["42"]).warns_once(&[FILE, "is edited"]);
        assert_eq!((sandbox.text(FILE), sandbox.saved().len()), (edited, 2));
    }
}

#[test]
fn a_file_that_is_no_usable_edit_is_left_alone_and_the_original_is_built() {
    let sandbox = with_real("pocl");
    sandbox.write(FILE, format!("\u{feff}{SOURCE} \r\n"));
    assert_eq!(adding(&sandbox).prints(&["7"]).stderr, "");

    let wide: Vec<_> =
        format!("\u{feff}{SOURCE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = sandbox.write(FILE, &wide);
    adding(&sandbox).prints(&["7"]).warns_once(&[FILE, "UTF-16"]);
    assert_eq!(fs::read(&file).unwrap(), wide);

    fs::File::create(&file).unwrap().set_len(1 << 30).unwrap();
    adding(&sandbox).prints(&["7"]).warns_once(&[FILE, "64 MiB"]);

    fs::remove_file(&file).unwrap();
    output_of(Command::new("mkfifo").arg(&file));
    adding(&sandbox).prints(&["7"]).warns_once(&[FILE, "not a regular file"]);
}

const TWO_SOURCES: &str = r#"
    cl_context context = context_on(platform_at(0));
    const char *pieces[] = {"kernel void fi_and_more", "rst() {}"};
    REQUIRE(clCreateProgramWithSource(context, 2, pieces, (size_t[]){14, 9}, NULL));
    REQUIRE(clCreateProgramWithSource(context, 1, (const char *[]){"int no_kernel;"}, NULL, NULL))"#;

#[test]
fn a_folder_that_cannot_be_written_is_logged_once_and_stops_nothing() {
    let sandbox = with_fake();
    let run = |folder| sandbox.main(TWO_SOURCES).env("CLMUX_KERNELS", folder).logging("warn");
    sandbox.write("file", "");
    run("file/saved").ok().warns_once(&["cannot write", "file/saved"]);
    run("/proc/saved").ok().warns_once(&["cannot write", "/proc/saved"]);
    // The limit raises a signal, and leaves no half of a file.
    run("saved").under(["prlimit", "--fsize=5"]).without("CLMUX_LOG").ok();
    assert_eq!(sandbox.saved(), [""; 0]);
}

#[test]
fn processes_that_save_at_once_leave_each_file_whole() {
    let sandbox = with_fake();
    let body =
        format!("platform_count(); fork(), fork(), fork(); {TWO_SOURCES}; while (wait(NULL) > 0)");
    let outcome = sandbox.main(&body).env("CLMUX_KERNELS", "saved").logging("warn").ok();
    let [first, nameless] = &sandbox.saved()[..] else { panic!("{:?}", sandbox.saved()) };
    assert!(first.starts_with("first-") && nameless.starts_with("program-"));
    assert_eq!(sandbox.text(&format!("saved/{first}")), "kernel void first() {}");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn spir_v_is_saved_under_its_entry_point_which_cannot_leave_the_folder() {
    let sandbox = with_fake();
    let body = r#"
        cl_uint module[10] = {0x07230203, 0x10000, 0, 9, 0, 5 << 16 | 15, 6, 1};
        strcpy((char *)&module[8], "../a\nb");
        cl_program program = clCreateProgramWithIL(context_on(platform_at(0)), module, sizeof module, NULL);
        REQUIRE(!clBuildProgram(program, 0, NULL, "-g\n-w", NULL, NULL));
        FILE *copy = fopen("module", "w");
        fwrite(module, sizeof module, 1, copy), fclose(copy)"#;
    sandbox.main(body).env("CLMUX_KERNELS", "saved").ok();
    let [options, module] = &sandbox.saved()[..] else { panic!("{:?}", sandbox.saved()) };
    assert!(module.starts_with("___a_b-") && module.ends_with(".spv"), "{module}");
    let bytes = |name: &str| fs::read(sandbox.path(name)).unwrap();
    assert_eq!(bytes(&format!("saved/{module}")), bytes("module"));
    assert_eq!(bytes(&format!("saved/{options}")), b"-g -w\n");
}
