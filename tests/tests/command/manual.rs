//! Help, completions and the manual page.

use clmux_tests::Sandbox;

use crate::support::{clmux, shell};

#[test]
fn bash_completes_subcommands_and_options_but_not_the_hidden_ones() {
    let sandbox = Sandbox::new();
    let script = r#"source <(clmux completions bash)
        try() { COMP_WORDS=(clmux "$@"); COMP_CWORD=$#; _clmux clmux "${!#}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"; }
        try tr; try run --d"#;
    shell(&sandbox, script).prints(&["trace", "--drivers --devices --device-type"]);
    for other in ["zsh", "fish", "powershell"] {
        assert!(clmux(&sandbox, &["completions", other]).ok().stdout.contains("unregister"));
    }
}

#[test]
#[ignore = "needs groff; run by `cargo xtask test --all`"]
fn the_manual_page_renders_cleanly_with_every_subcommand_of_the_help() {
    let sandbox = Sandbox::new();
    let page = shell(&sandbox, "clmux man | groff -man -ww -Tutf8 -P-cbou").ok();
    assert_eq!(page.stderr, "");
    let help = clmux(&sandbox, &["--help"]).ok();
    let listed = help.stdout.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed
        .map_while(|line| line.split_whitespace().next().filter(|name| *name != "help"))
        .collect();
    assert!(names.contains(&"unregister"), "{help}");
    for name in names {
        assert!(page.lines().contains(&&*format!("   {name}")), "{name} is missing: {page}");
    }
}
