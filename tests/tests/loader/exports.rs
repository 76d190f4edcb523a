//! The file itself. A mistake in linking is silent, so it is checked here.

use std::process::Command;

use clmux_tests::machine::{built_loader, dist, output_of};

fn readelf(option: &str) -> String {
    output_of(
        Command::new("readelf").args(["--wide", option]).arg(built_loader()).env("LC_ALL", "C"),
    )
}

fn dynamic_entries(tag: &str) -> Vec<String> {
    let section = readelf("--dynamic");
    let lines = section.lines().filter(|line| line.contains(tag));
    lines
        .map(|line| line.rsplit([':', '[']).next().unwrap().trim_matches([' ', ']']).to_owned())
        .collect()
}

#[test]
#[cfg_attr(wine, ignore = "it reads ELF: see windows/exports.rs")]
fn exactly_the_listed_symbols_are_exported_at_their_default_versions() {
    let symbols = readelf("--dyn-syms");
    let rows = symbols.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let defined = rows.filter(|row| matches!(row[..], [_, _, _, _, "GLOBAL" | "WEAK", _, section, _, ..] if section != "UND" && section != "ABS"));
    let mut exported: Vec<_> = defined.map(|row| row[7].replace("@@", " ")).collect();
    let mut expected: Vec<_> = include_str!("../../data/exports.txt").lines().collect();
    exported.sort();
    expected.sort();
    assert_eq!(expected.len(), 134);
    assert_eq!(exported, expected);
}

#[test]
#[cfg_attr(wine, ignore = "it reads ELF: see windows/exports.rs")]
fn it_has_the_usual_names_stays_mapped_and_needs_only_the_c_library() {
    assert_eq!(dynamic_entries("(SONAME)"), ["libOpenCL.so.1"]);
    assert_eq!(
        std::fs::read_link(dist().join("lib/libOpenCL.so")).unwrap().to_str(),
        Some("libOpenCL.so.1")
    );
    assert!(dynamic_entries("(FLAGS_1)")[0].contains("NODELETE"));
    let mut needed = dynamic_entries("(NEEDED)");
    needed.retain(|name| !name.starts_with("ld-linux"));
    // Before glibc 2.34 the C library is several files.
    let parts: &[_] = if cfg!(old_glibc) { &["libdl.so.2", "libpthread.so.0"] } else { &[] };
    assert_eq!(needed, [parts, &["libc.so.6"]].concat());
}
