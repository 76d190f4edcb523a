//! Loading a driver safely.

use std::fs;

use clmux_tests::{Build, driver, library, program, wine};

use crate::{VENDORS, Windows};

/// `planted.dll`, whose function gives `place`.
fn dependency(place: &str) -> Build {
    let source = r#"__declspec(dllexport) const char *place(void) { return PLACE; }"#;
    library(source).text("PLACE", place).flag("-Wl,-soname,planted.dll")
}

pub(crate) fn needy_driver() -> Build {
    let ask = r#"ON_LOAD=extern const char *place(void); SAY("%s", place())"#;
    driver("needy").with(ask).flag(dependency("").path())
}

impl Windows {
    pub(crate) fn plant(&self, file: impl AsRef<std::path::Path>, place: &str) {
        self.put(file.as_ref().join("planted.dll"), &dependency(place));
    }
}

#[test]
fn dependencies_come_from_the_drivers_folder_then_system32_and_nowhere_else() {
    let windows = Windows::new();
    windows.install("needy", &needy_driver());
    windows.plant("", "the current directory");
    windows.plant("app", "the program's folder");
    windows.plant("prefix/bin", "PATH");
    let client = windows.put("app/list.exe", &program("int main(void) { print_platforms(); }"));
    let run = windows.command(client).logging("warn");
    run.clone().prints(&[]).warns_once(&["needy.icd", "needs planted.dll"]);
    windows.plant(wine::on_c("windows/system32"), "System32");
    run.clone().prints(&["System32", "needy"]);
    windows.plant("drivers", "its own folder");
    run.prints(&["its own folder", "needy"]);
}

#[test]
fn a_driver_of_a_bare_name_also_gets_the_dependencies_beside_it() {
    let windows = Windows::new();
    windows.put("sdk/needy.dll", &needy_driver());
    windows.plant("sdk", "its own folder");
    let path = [windows.path("prefix/bin"), windows.path("sdk")];
    for name in ["needy.dll", "NEEDY"] {
        let run = windows.list().env_list("LD_LIBRARY_PATH", &path).env("OCL_ICD_FILENAMES", name);
        run.prints(&["its own folder", "needy"]);
    }
}

#[test]
fn a_bare_name_is_never_found_in_the_current_directory_even_if_path_says_so() {
    let windows = Windows::new();
    windows.put("trap.dll", &driver("trap"));
    windows.set(VENDORS, "trap.dll", "DWORD", "0");
    let run = windows.list().env_list("LD_LIBRARY_PATH", [windows.path("prefix/bin"), ".".into()]);
    run.clone().logging("warn").prints(&[]).warns_once(&["trap.dll", "not found"]);
    run.env("OCL_ICD_FILENAMES", r".\trap.dll").prints(&["trap"]);
}

#[test]
fn dialogs_are_off_while_drivers_start_and_the_threads_mode_and_error_are_put_back() {
    let windows = Windows::new();
    let say = r#"SAY("%lx", GetThreadErrorMode())"#;
    let telling = driver("d").with(&format!("ON_LOAD={say}"));
    windows.install("d", &telling.with(&format!("ON_LIST_PLATFORMS=if (list) {say}")));
    windows.install("needy", &needy_driver());
    windows.point("vendors/text.icd", windows.write("text.dll", "no DLL"));
    let body = format!(
        "SetThreadErrorMode(atoi(argv[1]), NULL); SetLastError(4242); platform_count();
        REQUIRE(GetLastError() == 4242 && GetErrorMode() == 0); {say}"
    );
    windows.main(&body).arg("0").prints(&["8001", "8001", "0"]);
    windows.main(&body).arg("2").logging("debug").prints(&["8003", "8003", "2"]);
}

#[test]
fn paths_may_be_long_and_in_any_script() {
    let windows = Windows::new();
    let folder = windows.path(["драйвер 驱动 🦀 café"; 20].join("/"));
    let dll = |name: &str| windows.put(folder.join(format!("{name}é.dll")), &driver(name));
    assert!(folder.to_str().unwrap().chars().count() > 300);
    windows.point(folder.join("ß.icd"), dll("file"));
    windows.point(folder.join("相対.icd"), "../needy.dll");
    windows.put(folder.with_file_name("needy.dll"), &needy_driver());
    windows.plant(folder.parent().unwrap(), "beside");
    windows.set(VENDORS, dll("key"), "DWORD", "0");
    let run = windows.list().env("OCL_ICD_FILENAMES", dll("variable"));
    let outcome = run.env("OPENCL_VENDOR_PATH", &folder).logging("info");
    let outcome = outcome.prints(&["beside", "variable", "file", "needy", "key"]);
    outcome.logs(&["took", "驱动 🦀", "keyé.dll"]);
}

#[test]
fn the_loader_finds_its_prefix_on_a_long_path_in_any_script() {
    let windows = Windows::new();
    let prefix = windows.room_for(["приставка 前缀 préfixe"; 15].join("/"));
    fs::rename(windows.path("prefix"), &prefix).unwrap();
    windows.point(prefix.join("etc/OpenCL/vendors/a.icd"), windows.dll("a"));
    windows.put(prefix.join("bin/libGLESv2.dll"), &driver("beside").with("ANGLE"));
    let source = r#"#include "fake.h"
        int main(void) {
            cl_uint count = 0;
            HMODULE loader = LoadLibraryW(_wgetenv(L"LOADER"));
            ((__typeof__(&clGetPlatformIDs))dlsym(loader, "clGetPlatformIDs"))(0, NULL, &count);
            SAY("%u", count);
        }"#;
    let loader = format!(r"\\?\{}", crate::text(prefix.join("bin/OpenCL.dll")));
    windows.run(&Build::new(source)).env("LOADER", loader).prints(&["2"]);
}

#[test]
fn what_is_no_dll_for_this_program_is_refused_with_its_cause() {
    let windows = Windows::new();
    let good = fs::read(driver("bad").path()).unwrap();
    let mut foreign = good.clone();
    let machine = usize::from(good[0x3C]) + 4;
    foreign[machine..machine + 2].copy_from_slice(&0xAA64_u16.to_le_bytes());
    let cases = [
        (&b"text"[..], "not a shared library"),
        (&fs::read("/bin/true").unwrap(), "not a shared library"),
        (&good[..8192], "cut short"),
        (&foreign, if cfg!(win32) { "built for 32-bit Arm" } else { "built for 64-bit Arm" }),
        (
            &fs::read(
                library("int __stdcall DllMain(void *a, int b, void *c) { return 0; }").path(),
            )
            .unwrap(),
            "does not load",
        ),
    ];
    let run = windows.list().logging("warn");
    for (bytes, cause) in cases {
        let dll = windows.write("bad.dll", bytes);
        run.clone().env("OCL_ICD_FILENAMES", dll).prints(&[]).warns_once(&["bad.dll", cause]);
    }
    run.env("OCL_ICD_FILENAMES", windows.path("prefix")).prints(&[]).warns_once(&["is a folder"]);
}

#[test]
fn a_loader_is_known_by_its_name_and_never_called() {
    let windows = Windows::new();
    let loader = driver("bad").with("ON_EXTENSION=abort()");
    for name in ["other/OPENCL.DLL", "wheel/OpenCL-1a2b3c4d.dll"] {
        let run = windows.list().env("OCL_ICD_FILENAMES", windows.put(name, &loader));
        run.logging("warn").prints(&[]).warns_once(&["an OpenCL loader"]);
    }
    let run = windows.list().env("OCL_ICD_FILENAMES", "OpenCL.dll");
    run.logging("warn").prints(&[]).warns_once(&["clmux itself"]);
}
