//! A privileged process. Wine gives every token the high integrity level, so the other levels are
//! those of `fake_system.c`.

use clmux_tests::{Build, Run, driver, layer, library, program};

use crate::{VENDORS, Windows};

/// Renames the export by which Wine is known.
const HIDE_WINE: &str = r#"static void hide_wine(void) {
    char *base = (char *)GetModuleHandleA("ntdll.dll");
    IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_EXPORT_DIRECTORY *exports = (void *)(base + headers->OptionalHeader.DataDirectory[0].VirtualAddress);
    for (DWORD i = 0; i < exports->NumberOfNames; i++) {
        char *name = base + ((DWORD *)(base + exports->AddressOfNames))[i];
        if (strcmp(name, "wine_get_version")) continue;
        REQUIRE(VirtualProtect(name, 16, PAGE_READWRITE, &(DWORD){0}));
        name[15] = 'm';
    }
}"#;

/// With the argument `windows`, it first hides Wine.
fn client() -> Build {
    let source = r#"int main(int argc, char **argv) {
            if (strcmp(argv[1], "windows") == 0) hide_wine();
            print_platforms();
        }"#;
    program(&format!("{HIDE_WINE}\n{source}"))
}

/// Each thing that a user controls names a driver or a layer, and so does the machine's registry.
fn planted(windows: &Windows) -> Run {
    windows.set(VENDORS, windows.dll("machine"), "DWORD", "0");
    windows.set(VENDORS, "on-path.dll", "DWORD", "0");
    windows.put("prefix/bin/on-path.dll", &driver("path"));
    windows.point("config/OpenCL/vendors/u.icd", windows.dll("user"));
    windows.write("config/OpenCL/clmux.toml", "log = 'info'");
    let quiet = layer("layer").with("OLD_ONLY").with("ON_INIT=*slots = 0");
    let run = windows.on_fake_system(&client()).env("OCL_ICD_FILENAMES", windows.dll("variable"));
    run.env("OPENCL_LAYERS", windows.put("layer.dll", &quiet))
}

const EVERYTHING: [&str; 5] =
    ["layer starts by clInitLayer", "variable", "user", "path", "machine"];

#[test]
fn an_elevated_process_ignores_the_environment_and_the_users_files() {
    let windows = Windows::new();
    let run = planted(&windows);
    assert_eq!(run.clone().arg("windows").prints(&["machine"]).stderr, "");
    run.arg("windows").env("FAKE_INTEGRITY", "0x2000").prints(&EVERYTHING).logs(&["took driver"]);
}

#[test]
fn every_integrity_level_above_medium_is_privileged() {
    let windows = Windows::new();
    let run = planted(&windows).arg("windows");
    let (low, medium_plus, system) = ("0x1000", "0x2100", "0x4000");
    run.clone().env("FAKE_INTEGRITY", low).prints(&EVERYTHING);
    for level in [medium_plus, system] {
        assert_eq!(run.clone().env("FAKE_INTEGRITY", level).prints(&["machine"]).stderr, "");
    }
}

#[test]
fn no_process_counts_as_elevated_under_wine() {
    planted(&Windows::new()).arg("wine").prints(&EVERYTHING);
}

#[test]
fn an_elevated_command_registers_and_says_what_it_cannot_do() {
    let windows = Windows::new();
    // The command imports this DLL, which so gets to hide Wine before `main`.
    let source = format!(
        r#"#include "fake_cfgmgr32.c"
        #include <stdlib.h>
        #define REQUIRE(done) if (!(done)) abort()
        __attribute__((constructor)) {HIDE_WINE}"#
    );
    windows.put("prefix/bin/cfgmgr32.dll", &library(&source));
    windows.clmux(&["register", "--system"]).arg(windows.dll("a")).ok();
    let listed = windows.clmux(&["run", "--drivers", "none", "--"]).arg(client().path());
    listed.arg("windows").prints(&["a"]).logs(&["elevated", "will ignore options"]);
    assert!(!windows.clmux(&["doctor"]).finish().logs(&["not elevated"]).status.success());
}
