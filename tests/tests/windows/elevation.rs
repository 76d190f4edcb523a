//! An elevated process. Wine gives every process an elevated token, with a limited one linked to it.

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

/// With the argument `windows`, it first hides Wine. With `limited`, it runs itself so under the
/// limited token.
fn client() -> Build {
    let source = r#"static void run_limited(const char *self) {
            HANDLE own, limited;
            PROCESS_INFORMATION child;
            REQUIRE(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &own));
            REQUIRE(GetTokenInformation(own, TokenLinkedToken, &limited, sizeof limited, &(DWORD){0}));
            STARTUPINFOA start = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES,
                .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE), .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
            REQUIRE(CreateProcessAsUserA(limited, self, (char[]){"client windows"}, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child));
            WaitForSingleObject(child.hProcess, INFINITE);
        }
        int main(int argc, char **argv) {
            if (strcmp(argv[1], "limited") == 0) return run_limited(argv[0]), 0;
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
    let run = windows.run(&client()).env("OCL_ICD_FILENAMES", windows.dll("variable"));
    run.env("OPENCL_LAYERS", windows.put("layer.dll", &quiet))
}

const EVERYTHING: [&str; 5] =
    ["layer starts by clInitLayer", "variable", "user", "path", "machine"];

#[test]
fn an_elevated_process_ignores_the_environment_and_the_users_files() {
    let windows = Windows::new();
    let run = planted(&windows);
    assert_eq!(run.clone().arg("windows").prints(&["machine"]).stderr, "");
    run.arg("limited").prints(&EVERYTHING).logs(&["took driver"]);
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
        #define REQUIRE(done) if (!(done)) abort()
        __attribute__((constructor)) {HIDE_WINE}"#
    );
    windows.put("prefix/bin/cfgmgr32.dll", &library(&source));
    windows.clmux(&["register", "--system"]).arg(windows.dll("a")).ok();
    let listed = windows.clmux(&["run", "--drivers", "none", "--"]).arg(client().path());
    listed.arg("windows").prints(&["a"]).logs(&["elevated", "will ignore options"]);
    assert!(!windows.clmux(&["doctor"]).finish().logs(&["not elevated"]).status.success());
}
