//! Each rule, broken and kept, on real drivers.

use std::collections::BTreeSet;

use clmux_tests::Build;

use crate::judge::cases_in;
use crate::support::{Machine, ZONES_ONLY, c_program};

const FILES: [&str; 6] =
    ["lifetimes.c", "objects.c", "commands.c", "memory.c", "shared_memory.c", "order.c"];

/// Gives the rules that were broken.
fn each_case_is_judged_rightly(machine: &Machine, files: &[&str]) -> BTreeSet<String> {
    let (mut faults, mut rules) = (Vec::new(), BTreeSet::new());
    for file in files.iter().copied() {
        let program = c_program(file);
        let right =
            machine.checked(&["--verbose", "--error-exitcode=9"], &program).arg("right").finish();
        faults.extend(cases_in(&right.stderr).iter().filter_map(|case| case.false_alarm(file)));
        faults.extend((!right.status.success()).then(|| format!("{file}: {right}")));

        let mut first = 0;
        loop {
            let wrong = machine
                .checked(&["--verbose", ZONES_ONLY], &program)
                .args(["wrong", &first.to_string()])
                .finish();
            let cases = cases_in(&wrong.stderr);
            let last = cases.last().unwrap_or_else(|| panic!("{wrong}"));
            for case in cases.iter().filter(|case| !case.rule.is_empty()) {
                let next =
                    cases.iter().map(|other| other.line).filter(|&line| line > case.line).min();
                faults.extend(case.fault(file, next.unwrap_or(u32::MAX)));
                rules.insert(case.rule.to_owned());
            }
            if last.rule.is_empty() {
                break;
            }
            // A driver may crash or exit on a wrong value, once that is reported, but on no wrong handle.
            assert!(file != "lifetimes.c", "{wrong}");
            first = last.line + 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    rules
}

#[test]
fn every_rule_has_a_case_on_pocl_or_on_a_fake() {
    let machine = Machine::with("pocl");
    let mut tested = each_case_is_judged_rightly(&machine, &FILES);
    tested.extend(each_case_is_judged_rightly(&machine, &["command_buffers.c"]));
    tested.extend(each_case_is_judged_rightly(&Machine::with_fake(), &["on_fakes.c"]));
    tested.extend(crate::inside::rules_with_cases());
    let listed = machine.check(&["--rules"]).ok();
    assert_eq!(
        tested,
        listed.lines().iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    );
}

#[test]
fn on_rusticl() {
    assert!(each_case_is_judged_rightly(&Machine::with("rusticl"), &FILES).len() > 40);
}

#[test]
#[ignore = "needs conda-forge's PoCL and Intel's CPU runtime; run by `cargo xtask test --all`"]
fn on_drivers_with_newer_command_buffers_and_system_memory() {
    for driver in ["pocl", "intel"] {
        let machine = Machine::with_client(driver);
        assert!(each_case_is_judged_rightly(&machine, &["recorded.c"]).len() > 4);
        for file in ["objects.c", "commands.c", "shared_memory.c", "order.c"] {
            let right =
                machine.checked(&["--error-exitcode=9"], &c_program(file)).arg("right").ok();
            assert!(cases_in(&right.stderr).len() > 15, "{right}");
        }
    }
}

#[test]
fn no_function_reads_through_a_wild_first_handle() {
    let sweep = Build::new(r#"#include "sweep.c""#).linked();
    let checked = Machine::with_fake().checked(&[], &sweep).arg("wild").ok();
    let count = checked.stdout.trim().strip_suffix(" checked").and_then(|it| it.parse().ok());
    assert!(count > Some(130), "{checked}");
    checked.logs(&["error[invalid-handle]: clFinish: command_queue is 0x10"]);
}
