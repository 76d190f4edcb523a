//! `cl_loader_layers`.

use clmux_tests::{Build, Outcome, Run, Sandbox, driver, layer, library};

use crate::{between_healthy_drivers, survives};

const RETAIN: &str = "REQUIRE(clRetainContext(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)) == CL_SUCCESS)";

/// A program that makes one call which layers see, under these, as `OPENCL_LAYERS`.
fn under(sandbox: &Sandbox, layers: &[Build]) -> Run {
    sandbox.install("d", &driver("d"));
    let paths = layers
        .iter()
        .enumerate()
        .map(|(index, layer)| sandbox.put(format!("layer{index}.so"), layer));
    sandbox.main(RETAIN).env_list("OPENCL_LAYERS", paths)
}

fn who(outcome: &Outcome, did: &str) -> Vec<String> {
    outcome
        .lines()
        .iter()
        .filter(|line| line.contains(did))
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
fn files_stand_nearest_the_driver_and_the_last_named_nearest_the_program() {
    let sandbox = Sandbox::new();
    for name in ["b", "a"] {
        sandbox
            .point(format!("layers/{name}.lay"), sandbox.put(format!("{name}.so"), &layer(name)));
    }
    let outcome = under(&sandbox, &[layer("y"), layer("x")]).ok();
    assert_eq!(who(&outcome, "starts"), ["a", "b", "y", "x"]);
    assert_eq!(who(&outcome, "sees"), ["x", "y", "b", "a"]);
    assert_eq!(who(&outcome, "ends"), ["x", "y", "b", "a"]);
}

#[test]
fn both_generations_run_side_by_side() {
    let layers = [layer("old").with("OLD_ONLY"), layer("new").with("NEW_ONLY"), layer("both")];
    let sees =
        ["both sees clRetainContext", "new sees clRetainContext", "old sees clRetainContext"];
    let sandbox = Sandbox::new();
    let starts = ["old starts by clInitLayer", "new starts by clInitLayerWithProperties"];
    under(&sandbox, &layers).prints(
        &[
            &starts[..],
            &["both starts by clInitLayerWithProperties"],
            &sees,
            &["both ends", "new ends"],
        ]
        .concat(),
    );
    let legacy = under(&sandbox, &layers).env("OCL_ICD_FORCE_LEGACY_TERMINATION", "1");
    legacy.prints(&[&starts[..], &["both starts by clInitLayer"], &sees].concat());
}

#[test]
fn a_layer_sees_the_very_first_call_even_with_no_driver() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .main("platform_count()")
        .env("OPENCL_LAYERS", sandbox.put("l.so", &layer("l").with("OLD_ONLY")));
    run.prints(&["l starts by clInitLayer", "l sees clGetPlatformIDs"]);
}

#[test]
fn a_layer_can_list_platforms_and_make_a_context_while_it_starts_and_still_sees_later_calls() {
    let eager = r#"ON_INIT=cl_uint count = 0; BENEATH(clGetPlatformIDs)(0, NULL, &count); SAY("%u", count);
        BENEATH(clCreateContextFromType)(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)"#;
    under(&Sandbox::new(), &[layer("l").with("OLD_ONLY").with(eager)]).prints(&[
        "l starts by clInitLayer",
        "1",
        "l sees clRetainContext",
    ]);
}

#[test]
fn short_tables_null_slots_and_slots_that_are_our_exports_pass_through() {
    let layers = [
        layer("whole"),
        layer("short").with("ON_INIT=*slots = SLOT_clRetainContext"),
        layer("empty").with("ON_INIT=*slots = 0; *own = NULL"),
        layer("null").with("ON_INIT=table[SLOT_clRetainContext] = NULL"),
        layer("interposed").with("ON_INIT=table[SLOT_clRetainContext] = clRetainContext").linked(),
        layer("long").with("ON_INIT=*slots = -1"),
    ];
    let outcome = under(&Sandbox::new(), &layers).logging("warn").ok();
    assert_eq!(who(&outcome, "sees"), ["long", "whole"]);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_failing_or_repeated_layer_is_skipped_and_not_finalised() {
    let bad = [
        (layer("bad").with("ON_INIT=return CL_OUT_OF_RESOURCES"), "failed with error -5"),
        (layer("bad").with("ON_INIT=*own = NULL"), "no dispatch table"),
        (layer("bad").with("API_VERSION=200"), "layer API 200"),
        (layer("bad").with("OLD_ONLY").with("NEW_ONLY"), "no clInitLayer"),
        (driver("bad"), "no clGetLayerInfo"),
    ];
    for (bad, cause) in bad {
        let outcome = under(&Sandbox::new(), &[layer("a"), bad, layer("z")]).logging("warn").ok();
        assert_eq!([who(&outcome, "sees"), who(&outcome, "ends")], [["z", "a"]; 2]);
        outcome.warns_once(&["layer1.so", cause, "remedy"]);
    }
    let sandbox = Sandbox::new();
    sandbox.point("layers/first.lay", sandbox.path("layer0.so"));
    let outcome = under(&sandbox, &[layer("a")]).logging("warn").ok();
    assert_eq!([who(&outcome, "starts"), who(&outcome, "sees"), who(&outcome, "ends")], [["a"]; 3]);
    outcome.warns_once(&["duplicate", "first.lay"]);
}

#[test]
fn a_missing_layer_is_skipped() {
    let sandbox = between_healthy_drivers();
    sandbox.point("layers/gone.lay", "libgone.so");
    survives(&sandbox, &["gone.lay", "not found"]);
}

#[test]
#[cfg_attr(wine, ignore = "DLLs are detached in another order: see windows/life_cycle.rs")]
fn layers_outlast_atexit_and_the_programs_destructors_and_later_calls_go_straight_to_the_driver() {
    let sandbox = Sandbox::new();
    sandbox.install("d", &driver("d"));
    let late = r#"#include "fake.h"
        EXPORT void (*last_words)(void);
        __attribute__((destructor)) static void hook(void) { SAY("late"); last_words(); }"#;
    let source = r#"static cl_context context;
        static void retain(void) { SAY("%d", clRetainContext(context)); }
        __attribute__((destructor)) static void hook(void) { retain(); }
        int main(int argc, char **argv) {
            atexit(retain);
            context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
            *(void **)dlsym(dlopen(argv[1], RTLD_NOW), "last_words") = retain;
        }"#;
    let run =
        sandbox.run(&clmux_tests::program(source)).arg(sandbox.put("liblate.so", &library(late)));
    let seen = "l sees clRetainContext";
    run.env("OPENCL_LAYERS", sandbox.put("l.so", &layer("l"))).prints(&[
        "l starts by clInitLayerWithProperties",
        seen,
        "0",
        seen,
        "0",
        "l ends",
        "late",
        "0",
    ]);
}
