//! The file itself. Every test program links through its import library.

use clmux_tests::machine::{built_loader, output_of};
use clmux_tests::target::tool;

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
