//! The programs in `examples/`.

use std::fs;

use clmux_tests::{Sandbox, driver, library, machine, program};

#[test]
fn a_single_file_program_brings_its_driver_and_still_runs_on_ocl_icd() {
    let sandbox = Sandbox::new();
    sandbox.install("installed", &driver("installed"));
    let inside = sandbox.put("inside.so", &driver("inside"));
    let example = program(r#"#include "single_file.c""#).text("DRIVER", inside.to_str().unwrap());
    let run = sandbox.run(&example);
    fs::remove_file(inside).unwrap();
    run.clone().prints(&["installed", "inside"]);
    run.on_loader(&sandbox.copy("peer/libOpenCL.so.1", &machine::ocl_icd()))
        .unchecked()
        .prints(&["installed"]);
}

#[test]
fn a_rust_program_reaches_the_three_calls() {
    let sandbox = Sandbox::new();
    let run =
        sandbox.command(env!("CARGO_BIN_EXE_embed-in-rust")).arg(driver("from the image").path());
    run.prints(&[r#"["from the table"]"#, r#"["from the table", "from the image"]"#, "[]"]);
}

#[test]
fn a_kernel_library_loaded_from_memory_runs_on_pocl() {
    let sandbox = Sandbox::new();
    sandbox.install_real("pocl");
    let kernels = library(r#"#include "native_kernels.c""#).path();
    let run = sandbox.command(env!("CARGO_BIN_EXE_native-kernel")).arg(kernels);
    run.logging("info").prints(&["[3, 6, 9, 12]"]).logs(&["clmux: info: took driver", "pocl.icd"]);
}

#[test]
fn an_image_opens_from_a_file_too_and_is_gone_once_closed() {
    let source = r#"#include "fake.h"
        EXPORT int answer_now(void) { return 42; }"#;
    let sandbox = Sandbox::new();
    let path = sandbox.put("libanswer.so", &library(source));
    let is_mapped =
        || fs::read_to_string("/proc/self/maps").unwrap().contains(path.to_str().unwrap());
    // SAFETY: the library has no constructor, and the function has this type.
    let (image, answer) = unsafe {
        let image = clmux_icd::Image::from_file(&path).unwrap();
        let answer = image.function(c"answer_now").unwrap().cast::<extern "C" fn() -> i32>()();
        (image, answer)
    };
    assert!(answer == 42 && image.function(c"absent").is_none() && is_mapped());
    image.close();
    assert!(!is_mapped());
}
