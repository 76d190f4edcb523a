//! The command among other installs, and in the odd surroundings of containers and services.

use clmux_tests::{Run, Sandbox, computing};

use crate::{PREFIX, files_in, shell};

/// A script that may mount things, for itself alone.
fn in_a_container(sandbox: &Sandbox, script: &str) -> Run {
    shell(sandbox, script).under(["unshare", "--map-root-user", "--mount"])
}

#[test]
fn installs_that_race_into_a_new_prefix_all_succeed_and_are_undone_at_once() {
    let sandbox = Sandbox::new();
    let script = "for n in {1..8}; do prefix/bin/clmux install --prefix new/p & jobs+=($!); done
        for job in ${jobs[@]}; do wait $job; done";
    for _ in 0..3 {
        shell(&sandbox, script).ok();
        assert_eq!(files_in(sandbox.path("new/p")).len(), PREFIX.len() + 1);
        shell(&sandbox, "prefix/bin/clmux uninstall --prefix new/p; rmdir new").ok();
    }
}

#[test]
fn an_install_that_waited_while_its_prefix_was_removed_makes_it_again() {
    let sandbox = Sandbox::new();
    let script = r#"mkdir p; exec 9<p; flock 9; prefix/bin/clmux install --prefix p 9<&- &
        until ls -l /proc/$!/fd | grep -q "[0-8] -> $PWD/p$"; do sleep 0.01; done
        rmdir p; exec 9<&-; wait $!; p/bin/clmux uninstall --prefix p; test ! -e p"#;
    shell(&sandbox, script).ok();
}

#[test]
fn an_install_that_cannot_begin_leaves_no_prefix() {
    let sandbox = Sandbox::new();
    sandbox.link("dangling", "nowhere");
    shell(&sandbox, "prefix/bin/clmux install --prefix dangling").finish().logs(&["cannot change"]);
    let broken = "rm prefix/lib/libclmux_trace.so; prefix/bin/clmux install --prefix p";
    shell(&sandbox, broken).finish().logs(&["libclmux_trace.so"]);
    assert!(!sandbox.path("p").exists());
}

#[test]
fn the_lines_for_a_profile_keep_what_the_variables_hold_when_they_are_run() {
    let sandbox = Sandbox::new();
    let install = shell(&sandbox, "prefix/bin/clmux install --prefix 'my $p'");
    let advice = install.env("LD_LIBRARY_PATH", "/today").ok().stdout;
    let exports = advice.lines().filter(|line| line.starts_with("  export"));
    let script = format!(
        r#"{}; printf '%s\n' "$LD_LIBRARY_PATH" "$PKG_CONFIG_PATH""#,
        Vec::from_iter(exports).join("\n")
    );
    let lib = sandbox.path("my $p/lib").display().to_string();
    shell(&sandbox, &script).prints(&[&lib, &format!("{lib}/pkgconfig")]);
    let later =
        shell(&sandbox, &script).env("LD_LIBRARY_PATH", "/later").env("PKG_CONFIG_PATH", "/pc");
    later.prints(&[&format!("{lib}:/later"), &format!("{lib}/pkgconfig:/pc")]);
}

#[test]
fn so_does_the_doctors_line_against_a_loader_that_shadows_ours() {
    let sandbox = Sandbox::new();
    sandbox.link("cuda/libOpenCL.so.1", clmux_tests::machine::ocl_icd());
    let [cuda, lib] = ["cuda", "prefix/lib"].map(|name| sandbox.path(name).display().to_string());
    let doctor = shell(&sandbox, "prefix/bin/clmux doctor --json");
    let report = doctor.env("LD_LIBRARY_PATH", format!("{cuda}:{lib}")).finish().stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let mut findings = report["findings"].as_array().unwrap().iter();
    let line = findings.find(|it| it["code"] == "shadowed").unwrap()["command"].as_str().unwrap();

    let run = shell(&sandbox, &format!(r#"{line}; echo "$LD_LIBRARY_PATH""#));
    run.clone().env("LD_LIBRARY_PATH", "/later").prints(&[&format!("{lib}:/later")]);
    run.without("LD_LIBRARY_PATH").prints(&[&lib]);
}

#[test]
fn a_settings_file_that_is_mounted_by_itself_is_edited_in_place() {
    for folder in ["", "mount --bind -o ro config/OpenCL config/OpenCL"] {
        let sandbox = Sandbox::new();
        sandbox.install("a", &computing("a"));
        sandbox.write("config/OpenCL/clmux.toml", "");
        let hosts = sandbox.write("hosts.toml", "# mine\nlog = 'warn'\n");
        let clmux = |words| {
            let mount = "mount --bind hosts.toml config/OpenCL/clmux.toml";
            in_a_container(&sandbox, &format!("{folder}\n{mount}; prefix/bin/clmux {words}")).ok();
            let list = sandbox.list().env("XDG_CONFIG_HOME", sandbox.path("seen"));
            sandbox.copy("seen/OpenCL/clmux.toml", &hosts);
            list
        };
        clmux("disable a").prints(&[]);
        assert_eq!(clmux("enable a").prints(&["a"]).stderr, "");
        let text = std::fs::read_to_string(&hosts).unwrap();
        assert!(text.starts_with("# mine\nlog = 'warn'\n") && !text.ends_with("\n\n"), "{text:?}");
        assert_eq!(files_in(sandbox.path("config/OpenCL")), ["clmux.toml"]);
    }
}

#[test]
fn a_mounted_settings_file_on_a_full_disk_stays_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    sandbox.write("config/OpenCL/clmux.toml", "");
    sandbox.write("old.toml", format!("#{}\n", "x".repeat(4090)));
    let script = "mkdir disk; mount -t tmpfs -o size=4k none disk; cp old.toml disk
        mount --bind disk/old.toml config/OpenCL/clmux.toml
        prefix/bin/clmux disable a && exit 1; cmp old.toml disk/old.toml";
    in_a_container(&sandbox, script).ok().logs(&["cannot write", "clmux.toml"]);
}

#[test]
fn the_command_works_without_proc_however_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    sandbox.put("list", &clmux_tests::program("int main(void) { print_platforms(); }"));
    sandbox.link("links/other-name", "../prefix/bin/clmux");
    let without_proc =
        |script: &str| in_a_container(&sandbox, &format!("mount -t tmpfs none /proc; {script}"));
    for command in
        ["prefix/bin/clmux", "PATH=$PWD/links:$PATH other-name", "exec -a x links/other-name"]
    {
        without_proc(&format!("{command} run --probe -- ./list")).prints(&["a"]);
    }
    let doctor = without_proc("LD_LIBRARY_PATH=$PWD/prefix/lib prefix/bin/clmux doctor").ok();
    assert!(doctor.stdout.contains("a-c0: ran the kernel"), "{doctor}");
    without_proc("prefix/bin/clmux install --prefix p; cmp {p,prefix}/bin/clmux").ok();
}

#[test]
fn a_standard_descriptor_that_was_closed_is_closed_for_the_program() {
    let sandbox = Sandbox::new();
    let report =
        "for n in 0 1 2; do [ ! -e /proc/$$/fd/$n ] || open=$open$n; done; echo $open > open";
    for (closing, open) in [("", "012"), ("<&-", "12"), (">&-", "02"), ("<&- 2>&-", "1")] {
        let script = format!("prefix/bin/clmux run -- sh -c '{report}' {closing}; cat open");
        shell(&sandbox, &script).prints(&[open]);
    }
}
