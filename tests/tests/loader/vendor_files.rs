//! Vendor and layer files, as people save them and as they should not.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use clmux_tests::machine::output_of;
use clmux_tests::{Sandbox, driver, layer};

use crate::{between_healthy_drivers, survives};

/// What comes before and after the library's name.
const SAVED_AS: [(&str, &str); 8] = [
    ("", ""),
    ("", "\r\n"),
    ("", "\r"),
    (" \t", " \t \n"),
    ("\n\r\n  \n# a note\n  #libold.so\r\n", "\n\n"),
    ("\u{feff}", "\r\n"),
    ("\u{feff}# a note\n", "\nlibsecond.so\nany words\n"),
    ("", "\0"),
];

fn saved(library: &Path, (before, after): (&str, &str)) -> Vec<u8> {
    [before.as_bytes(), library.as_os_str().as_bytes(), after.as_bytes()].concat()
}

#[test]
fn every_way_of_saving_reads_as_the_clean_file() {
    let sandbox = Sandbox::new();
    let (fake, lay) =
        (sandbox.put("d.so", &driver("d")), sandbox.put("l.so", &layer("l").with("OLD_ONLY")));
    for way in SAVED_AS {
        sandbox.write("vendors/D.ICD", saved(&fake, way));
        sandbox.write("layers/L.Lay", saved(&lay, way));
        let run = sandbox.main(r#"SAY("%s", platform_name(NULL))"#).logging("warn");
        assert_eq!(run.prints(&["l starts by clInitLayer", "d"]).stderr, "", "{way:?}");
    }
}

#[test]
#[cfg_attr(wine, ignore = "a Windows path is Unicode: see windows/loading.rs")]
fn paths_may_hold_spaces_and_any_bytes() {
    let sandbox = Sandbox::new();
    let library =
        sandbox.put(OsStr::from_bytes(b"my #1 drivers/\xff\xfe caf\xe9: x.so"), &driver("odd"));
    sandbox.point(OsStr::from_bytes(b"vendors/\xc3 (copy).icd"), library);
    sandbox.list().logging("debug").prints(&["odd"]);
}

fn utf16(mark: &[u8], unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    mark.iter().copied().chain("libx.so\n".encode_utf16().flat_map(unit)).collect()
}

#[test]
fn what_is_no_such_file_is_refused_at_once_by_name() {
    type Make = fn(&Path);
    let cases: [(&str, Make); 10] = [
        ("empty", |path| fs::write(path, "").unwrap()),
        ("empty", |path| fs::write(path, "\n# libx.so\n").unwrap()),
        ("FIFO", |path| _ = output_of(Command::new("mkfifo").arg(path))),
        ("device", |path| std::os::unix::fs::symlink("/dev/zero", path).unwrap()),
        ("folder", |path| fs::create_dir(path).unwrap()),
        ("link to nothing", |path| std::os::unix::fs::symlink("nowhere", path).unwrap()),
        ("UTF-16", |path| fs::write(path, utf16(b"\xff\xfe", u16::to_le_bytes)).unwrap()),
        ("UTF-16", |path| fs::write(path, utf16(b"", u16::to_le_bytes)).unwrap()),
        ("UTF-16", |path| fs::write(path, utf16(b"", u16::to_be_bytes)).unwrap()),
        // A terabyte of holes: whoever read it whole would never come back.
        ("64 KiB", |path| File::create(path).unwrap().set_len(1 << 40).unwrap()),
    ];
    let is_posix_only = |cause| ["FIFO", "device", "link to nothing"].contains(&cause);
    for (cause, make) in cases.into_iter().filter(|case| !(cfg!(wine) && is_posix_only(case.0))) {
        for name in ["vendors/bad.icd", "layers/bad.lay"] {
            let sandbox = between_healthy_drivers();
            make(&sandbox.room_for(name));
            survives(&sandbox, &[name, cause]);
        }
    }
}

#[test]
fn the_limit_is_exactly_64_kib() {
    let sandbox = between_healthy_drivers();
    let mut text = saved(&sandbox.put("m.so", &driver("m")), ("", "\n"));
    text.resize(65536, b' ');
    sandbox.write("vendors/m.icd", &text);
    sandbox.list().prints(&["a", "m", "z"]);
    text.push(b' ');
    sandbox.write("vendors/m.icd", &text);
    survives(&sandbox, &["m.icd", "64 KiB"]);
}

#[test]
#[cfg_attr(wine, ignore = "it needs POSIX permissions")]
fn an_unreadable_file_or_folder_is_named() {
    let sandbox = between_healthy_drivers();
    let chmod =
        |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    chmod(&sandbox.path(""), 0o755);
    let run = sandbox
        .main("REQUIRE(getuid() != 0 || setuid(65534) == 0); print_platforms()")
        .logging("warn")
        .unchecked();

    let secret = sandbox.point("config/OpenCL/vendors/secret.icd", "libx.so");
    chmod(&secret, 0);
    run.clone().prints(&["a", "z"]).warns_once(&["secret.icd", "permission", "remedy"]);
    chmod(secret.parent().unwrap(), 0o300);
    run.prints(&["a", "z"]).warns_once(&[
        "cannot search",
        "OpenCL/vendors",
        "permission",
        "remedy",
    ]);
    chmod(secret.parent().unwrap(), 0o700);
}

#[test]
fn two_hundred_drivers_work_in_memory_that_grows_linearly() {
    let sandbox = Sandbox::new();
    let fake = fs::read(driver("many").path()).unwrap();
    let body = r#"long before = footprint().heap;
        for (cl_uint i = 0; i < platform_count(); i++) REQUIRE(clRetainContext(context_on(platform_at(i))) == CL_SUCCESS);
        SAY("%u\n%ld", platform_count(), footprint().heap - before)"#;
    let heap_with = |count: usize| {
        for index in 0..count {
            sandbox.point(
                format!("vendors/{index}.icd"),
                sandbox.write(format!("drivers/{index}.so"), &fake),
            );
        }
        let outcome = sandbox.main(body).unchecked().ok();
        assert_eq!(outcome.lines()[0], count.to_string());
        outcome.lines()[1].parse::<usize>().unwrap()
    };
    let (fifty, two_hundred) = (heap_with(50), heap_with(200));
    assert!(fifty < two_hundred && two_hundred < fifty * 9 / 2, "{fifty} and {two_hundred} bytes");
}
