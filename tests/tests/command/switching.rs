//! `disable` and `enable`, for one user.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use clmux_tests::{Sandbox, driver};

use crate::support::{clmux, refused, shell, text_of};

const FILE: &str = "config/OpenCL/clmux.toml";

fn with_drivers(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    names.iter().for_each(|name| _ = sandbox.install(name, &driver(name)));
    sandbox
}

#[test]
fn a_disabled_driver_is_not_used_until_it_is_enabled() {
    let sandbox = with_drivers(&["a", "amd.v2"]);
    clmux(&sandbox, &["enable", "a"]).prints(&["a is already enabled"]);
    refused(clmux(&sandbox, &["disable", "typo"]), &["`typo`", "a, amd.v2"]);
    assert!(!sandbox.path(FILE).exists());
    clmux(&sandbox, &["disable", "AMD.v2"]).ok();
    sandbox.list().prints(&["a"]);
    let again = clmux(&sandbox, &["disable", "amd.v2"]).env("CLMUX_DRIVERS", "amd*");
    again.prints(&["amd.v2 is already disabled"]).logs(&["still used", "CLMUX_DRIVERS"]);
    clmux(&sandbox, &["enable", "amd.v2"]).ok();
    sandbox.list().prints(&["a", "amd.v2"]);
}

#[test]
fn comments_line_ends_links_and_permissions_stay() {
    let sandbox = with_drivers(&["a", "b"]);
    let before =
        "\u{FEFF}# mine\r\n[Enabled] # these\r\n  A = true  # why\r\n\r\n[program.x]\nprobe = 1\n";
    let real = sandbox.write("dotfiles/clmux.toml", before);
    fs::set_permissions(&real, Permissions::from_mode(0o600)).unwrap();
    let link = sandbox.link(FILE, "../../dotfiles/clmux.toml");
    shell(&sandbox, "clmux disable a; clmux disable b").ok();
    assert_eq!(text_of(&real), before.replace("true  # why\r\n", "false  # why\r\nb = false\r\n"));
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(sandbox.path("dotfiles").read_dir().unwrap().count(), 1);
    sandbox.list().prints(&[]);
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_left_as_it_is() {
    let sandbox = with_drivers(&["a"]);
    let large = "#".repeat(65_530);
    for (contents, cause) in [
        (&b"# fine\ndrivers = pocl\n"[..], "line 2"),
        (b"enabled = 3", "not a table"),
        (b"\xFF\xFE#\0\n\0", "UTF-8"),
        (large.as_bytes(), "64 KiB"),
    ] {
        let file = sandbox.write(FILE, contents);
        refused(clmux(&sandbox, &["disable", "a"]), &["left as it is", cause]);
        assert_eq!(fs::read(file).unwrap(), contents);
    }
    fs::set_permissions(sandbox.write(FILE, ""), Permissions::from_mode(0o444)).unwrap();
    refused(clmux(&sandbox, &["disable", "a"]), &["read-only"]);
}

#[test]
fn changes_at_the_same_time_are_all_kept() {
    let sandbox = with_drivers(&["a", "b", "c", "d"]);
    shell(&sandbox, "for name in a b c d; do clmux disable $name & done; wait").ok();
    assert_eq!(text_of(sandbox.path(FILE)).matches("= false").count(), 4);
}
