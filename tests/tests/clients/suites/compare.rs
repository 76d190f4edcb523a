//! Holding a suite's verdicts under each tool against those with none.

use std::collections::{BTreeMap, BTreeSet};

use super::rig::{Rig, Tool};

/// Each test's name, with `pass` or with what happened instead.
pub(super) type Verdicts = BTreeMap<String, String>;

/// Runs `suite` twice with no tool and twice under each, and requires the same verdicts of all.
/// `floor` is how many tests must pass, lest all runs fail alike for a common cause.
#[track_caller]
pub(super) fn same_under_each_tool(driver: &str, floor: usize, suite: impl Fn(&Rig) -> Verdicts) {
    let plain = Rig::new(driver, Tool::None);
    let expected = suite(&plain);
    let passed = expected.values().filter(|verdict| *verdict == "pass").count();
    eprintln!("{passed} of {} tests pass on {driver}", expected.len());
    assert!(passed >= floor, "only {passed} pass, and not {floor}: {expected:#?}");

    let mut faults = differences("no tool, warm", &expected, &suite(&plain));
    for tool in [Tool::Trace, Tool::Check, Tool::Controls] {
        let rig = Rig::new(driver, tool);
        for caches in ["cold", "warm"] {
            faults.extend(differences(&format!("{tool:?}, {caches}"), &expected, &suite(&rig)));
        }
    }
    assert!(faults.is_empty(), "verdicts differ on {driver}:\n{}", faults.join("\n"));
}

fn differences(run: &str, expected: &Verdicts, got: &Verdicts) -> Vec<String> {
    let mut lines = Vec::new();
    for name in BTreeSet::from_iter(expected.keys().chain(got.keys())) {
        let [expected, got] = [expected, got].map(|verdicts| verdicts.get(name));
        if expected != got {
            let [expected, got] = [expected, got].map(|it| it.map_or("not run", String::as_str));
            lines.push(format!("{run}: {name}: `{expected}` became `{got}`"));
        }
    }
    lines
}

#[test]
fn a_changed_verdict_a_lost_test_and_a_new_one_each_differ() {
    let verdicts = |pairs: [(&str, &str); 3]| pairs.map(|(a, b)| (a.into(), b.into())).into();
    let expected = verdicts([("a", "pass"), ("b", "pass"), ("c", "fail")]);
    let got = verdicts([("a", "pass"), ("b", "fail"), ("d", "pass")]);
    let lines = [
        "run: b: `pass` became `fail`",
        "run: c: `fail` became `not run`",
        "run: d: `not run` became `pass`",
    ];
    assert_eq!(differences("run", &expected, &got), lines);
}
