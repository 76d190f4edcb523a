//! The file itself. Every test program links through its import library.

use clmux_tests::machine::{built_loader, dist, output_of};
use clmux_tests::target::tool;
use clmux_tests::{Build, program};

use crate::Windows;

fn headers() -> String {
    output_of(tool("objdump").arg("--private-headers").arg(built_loader()).env("LC_ALL", "C"))
}

#[test]
fn exactly_the_listed_names_are_exported_undecorated() {
    let headers = headers();
    let table = headers.split_once("[Ordinal/Name Pointer] Table\n").unwrap().1.lines();
    let rows = table.take_while(|row| !row.is_empty());
    let exported: Vec<_> = rows.map(|row| row.rsplit(' ').next().unwrap()).collect();
    let listed = include_str!("../../data/exports.txt").lines();
    let mut expected: Vec<_> = listed.map(|line| line.split(' ').next().unwrap()).collect();
    expected.sort_unstable();
    assert_eq!(exported, expected);
}

#[test]
fn it_needs_neither_a_compilers_runtime_nor_the_window_system() {
    let headers = headers().to_lowercase();
    let mut needed: Vec<_> =
        headers.lines().filter_map(|line| line.trim().strip_prefix("dll name: ")).collect();
    needed.retain(|name| !name.starts_with("api-ms-win-core-"));
    needed.sort_unstable();
    needed.dedup();
    assert_eq!(needed, ["advapi32.dll", "cfgmgr32.dll", "kernel32.dll", "msvcrt.dll", "ntdll.dll"]);
}

#[test]
fn an_installer_finds_a_version_above_that_of_the_khronos_loader() {
    let source = r#"int main(void) {
        static char block[9999];
        VS_FIXEDFILEINFO *fixed;
        REQUIRE(GetFileVersionInfoW(_wgetenv(L"EXPECTED_LOADER"), 0, sizeof block, block));
        REQUIRE(VerQueryValueW(block, L"\\", (void **)&fixed, &(UINT){0}) && fixed->dwFileType == VFT_DLL);
        REQUIRE(fixed->dwFileVersionMS == MAKELONG(1, 3) && fixed->dwFileVersionLS > 0);
        SAY("%u.%u.%u", HIWORD(fixed->dwProductVersionMS), LOWORD(fixed->dwProductVersionMS), HIWORD(fixed->dwProductVersionLS));
    }"#;
    Windows::new().run(&program(source).flag("-lversion")).prints(&[env!("CARGO_PKG_VERSION")]);
}

/// On 32-bit Windows the linker's name for each function includes the size of its arguments.
#[test]
fn the_import_library_has_each_function_as_the_headers_declare_it() {
    let source = r#"#include "client.h"
        /* Debian's headers predate this one, from OpenCL 3.1. */
        #define clGetKernelSuggestedLocalWorkSize NULL
        #define ADDRESS_CORE(name) (void *)name,
        #define ADDRESS_EXPORTED(name)
        #define ADDRESS_FETCHED(name)
        #define SLOT(index, name, linkage, ...) ADDRESS_##linkage(name)
        int main(void) {
            void *volatile all[] = {
                #include "generated/slots.h"
            };
            REQUIRE(LENGTH(all) > 100 && ((__typeof__(&clFinish))all[SLOT_clFinish])(NULL) == CL_INVALID_COMMAND_QUEUE);
        }"#;
    let program = Build::new(source).with("CL_USE_DEPRECATED_OPENCL_2_2_APIS");
    Windows::new().run(&program.flag(dist().join("lib/libOpenCL.dll.a"))).ok();
}
