//! Embedded images, which need a temporary file here. `loader/embedded.rs` has the rest.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use clmux_tests::{Build, Run, driver, program};

use crate::Windows;
use crate::loading::needy_driver;

/// Registers the image, and goes on with `rest`, in which `file()` is the temporary file.
fn carrying(windows: &Windows, image: &Build, rest: &str) -> Run {
    let source = format!(
        r#"#include <clmux.h>
        static const char *file(void) {{
            static char path[999];
            WIN32_FIND_DATAA found;
            HANDLE search = FindFirstFileA("temp\\clmux-image-*", &found);
            if (search == INVALID_HANDLE_VALUE) return NULL;
            FindClose(search), sprintf(path, "temp\\%s", found.cFileName);
            return path;
        }}
        int main(int argc, char **argv) {{
            static char bytes[1 << 20];
            size_t size = fread(bytes, 1, sizeof bytes, fopen(argv[1], "rb"));
            SAY("%d", clmuxRegisterImage("mine", bytes, size));
            {rest};
        }}"#
    );
    fs::create_dir_all(windows.path("temp")).unwrap();
    windows.run(&program(&source)).arg(image.path()).env("TMP", windows.path("temp"))
}

fn left(windows: &Windows) -> Vec<PathBuf> {
    fs::read_dir(windows.path("temp")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn the_file_cannot_be_changed_while_it_is_in_use_and_goes_with_its_driver() {
    let windows = Windows::new();
    let rest = r#"print_platforms();
        REQUIRE(file() && !fopen(file(), "r+b") && !DeleteFileA(file()) && !MoveFileA(file(), "moved"));
        REQUIRE(clmuxUnregister("mine") == CL_SUCCESS && !file())"#;
    carrying(&windows, &driver("inside"), rest).prints(&["0", "inside"]);
}

#[test]
fn nothing_is_left_by_a_program_that_just_exits_or_is_killed() {
    let windows = Windows::new();
    for end in ["exit(0)", "TerminateProcess(GetCurrentProcess(), 0)"] {
        carrying(&windows, &driver("inside"), &format!("REQUIRE(file()); {end}")).prints(&["0"]);
        crate::eventually(|| left(&windows).is_empty());
    }
}

#[test]
fn an_old_stray_is_removed_and_nothing_else_is() {
    let windows = Windows::new();
    for name in ["temp/clmux-image-1-0.dll", "temp/other.dll"] {
        File::create(windows.room_for(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    windows.write("temp/clmux-image-2-0.dll", "just written by another process");
    carrying(&windows, &driver("inside"), r#"clmuxUnregister("mine")"#).prints(&["0"]);
    let mut left = left(&windows);
    left.sort();
    assert_eq!(left, ["temp/clmux-image-2-0.dll", "temp/other.dll"].map(|name| windows.path(name)));
}

#[test]
fn an_images_dependencies_never_come_from_the_temporary_folder() {
    let windows = Windows::new();
    windows.plant("temp", "the temporary folder");
    let run = carrying(&windows, &needy_driver(), "").logging("warn");
    run.prints(&["-42"]).warns_once(&["mine", "needs planted.dll"]);
    crate::eventually(|| left(&windows) == [windows.path("temp/planted.dll")]);
}

#[test]
fn without_a_temporary_folder_there_is_no_room() {
    let windows = Windows::new();
    let run = carrying(&windows, &driver("inside"), "").env("TMP", windows.path("gone"));
    run.logging("warn").prints(&["-5"]).warns_once(&["mine", "cannot be put into a file"]);
}
