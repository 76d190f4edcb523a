//! Each way in which a driver can be broken.

use std::fs;
use std::process::Command;

use clmux_tests::machine::output_of;
use clmux_tests::{Build, Sandbox, driver, library};

use crate::{between_healthy_drivers, survives};

#[track_caller]
fn refused(bad: Build, cause: &str) {
    let sandbox = between_healthy_drivers();
    sandbox.install("bad", &bad);
    survives(&sandbox, &["bad.icd", cause]);
}

/// The library's file has these bytes.
#[track_caller]
fn refused_file(bytes: &[u8], cause: &str) {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/bad.icd", sandbox.write("libbad.so", bytes));
    survives(&sandbox, &["bad.icd", "libbad.so", cause]);
}

fn good_bytes() -> Vec<u8> {
    fs::read(driver("bad").path()).unwrap()
}

#[test]
fn a_missing_library() {
    let sandbox = between_healthy_drivers();
    for name in [sandbox.path("libgone.so"), "libgone.so".into()] {
        sandbox.point("vendors/bad.icd", name);
        survives(&sandbox, &["bad.icd", "libgone.so", "was not found"]);
    }
}

#[test]
#[cfg_attr(wine, ignore = "it is about ELF: see windows/loading.rs")]
fn a_bare_name_is_judged_by_the_file_that_the_dynamic_linker_would_take() {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/bad.icd", "libbad.so");
    let folders = ["prefix/lib", "foreign", "first", "second"].map(|name| sandbox.path(name));
    let run = sandbox.list().env_list("LD_LIBRARY_PATH", folders).logging("warn");
    let (whole, mut foreign) = (good_bytes(), good_bytes());
    foreign[18] = 22; // e_machine: s390
    sandbox.write("foreign/libbad.so", foreign);
    sandbox.write("second/libbad.so", &whole[..5000]);
    run.clone().prints(&["a", "z"]).warns_once(&["bad.icd", "cut short"]);

    let first = sandbox.room_for("first/libbad.so");
    output_of(Command::new("mkfifo").arg(&first));
    run.clone().prints(&["a", "z"]).warns_once(&["bad.icd", "FIFO"]);
    fs::remove_file(&first).unwrap();
    fs::write(first, whole).unwrap();
    assert!(run.prints(&["a", "bad", "z"]).warnings().is_empty());
}

#[test]
#[cfg_attr(
    any(cross, old_glibc, not(target_arch = "x86_64")),
    ignore = "it needs glibc 2.33 on x86-64"
)]
fn a_build_for_newer_processors_is_judged_in_place_of_its_namesake() {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/bad.icd", "libbad.so");
    let whole = fs::read(driver("bad").flag("-Wl,-soname,libbad.so").path()).unwrap();
    let [plain, special, never] = ["", "glibc-hwcaps/x86-64-v2/", "glibc-hwcaps/x86-64-v9/"]
        .map(|folder| sandbox.write(format!("libs/{folder}libbad.so"), &whole));
    output_of(
        Command::new("/sbin/ldconfig")
            .args(["-X", "-i", "-C"])
            .args([sandbox.path("ld.so.cache"), sandbox.path("libs")]),
    );
    let by_cache =
        ["unshare", "-rm", "sh", "-ec", r#"mount --bind ld.so.cache /etc/ld.so.cache; exec "$0""#];
    let folders = ["prefix/lib", "libs"].map(|name| sandbox.path(name));
    let runs =
        [sandbox.list().env_list("LD_LIBRARY_PATH", folders), sandbox.list().under(by_cache)];
    fs::write(never, &whole[..5000]).unwrap();
    for run in runs.map(|run| run.logging("warn")) {
        fs::write(&plain, &whole[..5000]).unwrap();
        fs::write(&special, &whole).unwrap();
        assert!(run.clone().prints(&["a", "bad", "z"]).warnings().is_empty());
        fs::write(&plain, &whole).unwrap();
        fs::write(&special, &whole[..5000]).unwrap();
        run.prints(&["a", "z"]).warns_once(&["bad.icd", "cut short"]);
    }
}

#[test]
#[cfg_attr(wine, ignore = "it is about ELF: see windows/loading.rs")]
fn a_missing_dependency_is_named() {
    let dependency = library("int needed;").flag("-Wl,-soname,libneeded.so.7").path();
    refused(driver("bad").flag(dependency), "needs libneeded.so.7");
}

#[test]
#[cfg_attr(wine, ignore = "it is about ELF: see windows/loading.rs")]
fn what_is_not_a_library() {
    refused_file(b"INPUT(libreal.so)\n", "not a shared library");
    refused_file(b"", "not a shared library");
    refused(Build::new("int main(void) {}"), "does not load");
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/bad.icd", sandbox.path("vendors"));
    survives(&sandbox, &["bad.icd", "folder"]);
    output_of(Command::new("mkfifo").arg(sandbox.path("libpipe.so")));
    sandbox.point("vendors/bad.icd", sandbox.path("libpipe.so"));
    survives(&sandbox, &["bad.icd", "FIFO"]);
}

#[test]
#[cfg_attr(wine, ignore = "it is about ELF: see windows/loading.rs")]
fn a_library_that_was_cut_short() {
    let bytes = good_bytes();
    refused_file(&bytes[..100], "cut short");
    refused_file(&bytes[..8192], "cut short");
}

#[test]
#[cfg_attr(wine, ignore = "it is about ELF: see windows/loading.rs")]
fn a_library_for_another_architecture_by_path_or_by_name() {
    let mut bytes = good_bytes();
    bytes[18..20].copy_from_slice(&243_u16.to_le_bytes());
    refused_file(&bytes, "-bit RISC-V");
    let sandbox = between_healthy_drivers();
    sandbox.write("prefix/lib/libbad.so", &bytes);
    sandbox.point("vendors/bad.icd", "libbad.so");
    survives(&sandbox, &["bad.icd", "RISC-V"]);
}

#[test]
fn no_icd_entry() {
    refused(library("int nothing;"), "no clGetExtensionFunctionAddress");
    refused(driver("bad").with("ON_EXTENSION=return NULL"), "no clIcdGetPlatformIDsKHR");
    refused(driver("bad").with("PLAIN"), "no clIcdGetPlatformIDsKHR");
}

#[test]
fn an_error_or_an_absurd_count() {
    refused(driver("bad").with("ON_LIST_PLATFORMS=return -6"), "error -6");
    refused(driver("bad").with("ON_LIST_PLATFORMS=if (list) return -5"), "error -5");
    refused(
        driver("bad").with("ON_LIST_PLATFORMS=*count = -1; return 0"),
        "4294967295 platforms; the limit is 256",
    );
}

#[test]
fn no_platforms_is_no_fault() {
    let sandbox = between_healthy_drivers();
    sandbox.install("idle", &driver("idle").with("PLATFORMS=0"));
    sandbox.install("mute", &driver("mute").with("ON_LIST_PLATFORMS=return 0"));
    assert!(
        sandbox
            .list()
            .logging("info")
            .prints(&["a", "z"])
            .logs(&["idle.icd", "no platforms"])
            .warnings()
            .is_empty()
    );
}

#[test]
fn null_or_wild_platforms_tables_and_slots() {
    refused(
        driver("bad").with("PLATFORMS=3").with("ON_LIST_PLATFORMS=if (list) return 0"),
        "NULL or unreadable platform",
    );
    refused(
        driver("bad").with("ON_LIST_PLATFORMS=if (list) { *list = (void *)64; return 0; }"),
        "NULL or unreadable platform",
    );
    refused(driver("bad").with("ON_LOAD=point_objects_at(NULL)"), "dispatch table");
    refused(driver("bad").with("ON_LOAD=point_objects_at((void **)64)"), "dispatch table");
    refused(driver("bad").with("ON_LOAD=memset(table, 0, sizeof table)"), "clGetPlatformInfo");
    refused(driver("bad").with("ON_LOAD=memset(table, 8, sizeof table)"), "clGetPlatformInfo");
}

#[test]
fn one_bad_platform_does_not_cost_its_sibling() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "half",
        &driver("half").with("PLATFORMS=2").with("ON_LOAD=platforms[0].self.table = NULL"),
    );
    sandbox.list().logging("warn").prints(&["half1"]).warns_once(&["half.icd", "dispatch table"]);
}

#[test]
fn a_driver_that_fails_to_list_devices_goes_last() {
    let sandbox = between_healthy_drivers();
    sandbox.install("b", &driver("b").with("ON_LOAD=table[SLOT_clGetDeviceIDs] = NULL"));
    sandbox.install("c", &driver("c").with("ON_LIST_DEVICES=if (count) *count = -1; return 0"));
    sandbox.list().prints(&["a", "z", "b", "c"]);
}

#[test]
fn a_platform_without_the_icd_extension_is_taken_only_on_request() {
    let sandbox = between_healthy_drivers();
    sandbox.install("bad", &driver("bad").text("EXTENSIONS", "cl_khr_fp64"));
    survives(&sandbox, &["bad.icd", "cl_khr_icd", "OCL_ICD_ASSUME_ICD_EXTENSION"]);
    sandbox.list().env("OCL_ICD_ASSUME_ICD_EXTENSION", "1").prints(&["a", "bad", "z"]);
}

#[test]
fn malformed_icd2() {
    let bad = |fault| driver("bad").with("ICD2").with(fault);
    refused(bad("ON_LOAD=table[SLOT_clGetPlatformIDs] = NULL"), "only one of its two tags");
    refused(bad("ON_LOAD=table[SLOT_clUnloadCompiler] = NULL"), "only one of its two tags");
    refused(
        bad(r#"ON_EXTENSION=if (strstr(name, "ForPlatformKHR")) return NULL"#),
        "no clIcdGetFunctionAddressForPlatformKHR",
    );
    refused(
        bad(r#"ON_EXTENSION=if (strstr(name, "DispatchData")) return NULL"#),
        "no clIcdSetPlatformDispatchDataKHR",
    );
    refused(bad("ON_ICD2_DATA=return CL_INVALID_PLATFORM"), "refused its dispatch data");
    refused(bad("ON_ICD2_FUNCTION=return NULL"), "clGetPlatformInfo");
}

#[test]
fn a_library_or_a_platform_met_twice_counts_once() {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/twice.icd", sandbox.link("libalias.so", "drivers/liba.so"));
    survives(&sandbox, &["twice.icd", "duplicate", "a.icd"]);

    let front = r#"ON_EXTENSION=return ((__typeof__(&extension))dlsym(dlopen("drivers/liba.so", RTLD_NOW), "clGetExtensionFunctionAddress"))(name)"#;
    sandbox.install("twice", &driver("front").with(front));
    survives(&sandbox, &["twice.icd", "duplicate", "a.icd"]);
}

/// The results of a function of OpenCL 1.0, 1.2, 2.0, 3.0 and 3.1 on this driver.
#[track_caller]
fn reaches(version: &str, on_load: &str, results: &str) {
    let sandbox = Sandbox::new();
    sandbox.install("d", &driver("d").text("VERSION", version).with(&format!("ON_LOAD={on_load}")));
    let body = r#"extern cl_int CL_API_CALL clGetKernelSuggestedLocalWorkSize(void *, void *, cl_uint, void *, void *, void *);
        void *o = context_on(platform_at(0));
        SAY("%d %d %d %d %d", clFinish(o), clRetainDevice(o), clSetKernelArgSVMPointer(o, 0, NULL),
            clSetContextDestructorCallback(o, NULL, NULL), clGetKernelSuggestedLocalWorkSize(o, 0, 0, 0, 0, 0))"#;
    sandbox.main(body).prints(&[results]);
}

#[test]
fn a_table_that_ends_at_the_edge_of_a_page() {
    reaches(
        "OpenCL 1.2",
        "end_table_at_page_edge(SLOT_clCreateCommandQueueWithProperties)",
        "0 0 -59 -59 -59",
    );
    reaches("OpenCL 3.1", "end_table_at_page_edge(SLOT_clSetEventCallback)", "0 -59 -59 -59 -59");
}

#[test]
fn a_table_that_is_followed_by_other_things() {
    // In a DLL, the name of another's function is a stub in its own code.
    let foreign =
        if cfg!(wine) { r#"dlsym(dlopen("msvcrt", RTLD_NOW), "abort")"# } else { "abort" };
    for word in ["(void *)42", "platforms", foreign] {
        reaches("OpenCL 1.2", &format!("table[SLOT_clCreatePipe] = {word}"), "0 0 -59 -59 -59");
    }
    reaches("OpenCL 3.0", "table[SLOT_clSetKernelArgSVMPointer] = platforms", "0 0 -59 0 -59");
}

#[test]
fn later_slots_that_an_old_driver_filled_are_used_but_3_1_only_if_claimed() {
    reaches("OpenCL 1.1", "table[SLOT_clRetainDevice] = NULL", "0 -59 0 0 -59");
    reaches("nonsense", "", "0 0 0 0 -59");
    reaches("OpenCL 3.1", "", "0 0 0 0 0");
}
