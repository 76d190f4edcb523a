//! The example of `docs/layers.md`.

use std::fs;

use clmux_tests::machine::{ocl_icd, root};
use clmux_tests::{Sandbox, program};

use crate::example;

const GREEDY: &str = r#"static cl_mem take(cl_context context) {
    cl_int status = 1;
    cl_mem buffer = clCreateBuffer(context, 0, 600000, NULL, &status);
    return SAY("%d %d", !!buffer, status), buffer;
}
int main(void) {
    cl_context context = context_on(platform_at(0));
    cl_mem first = take(context);
    take(context), clReleaseMemObject(first), take(context);
}"#;

#[test]
fn it_refuses_a_buffer_beyond_the_budget_and_says_where_under_both_loaders() {
    let sandbox = Sandbox::new();
    sandbox.install_real("pocl");
    let run = sandbox.run(&program(GREEDY)).unchecked().env("OPENCL_LAYERS", example("budget"));
    let run = run.env("OCL_ICD_VENDORS", sandbox.path("vendors"));
    for loader in [sandbox.loader(), sandbox.copy("other/libOpenCL.so.1", &ocl_icd())] {
        let run = run.clone().on_loader(&loader);
        assert_eq!(
            run.clone().env("BUDGET_MB", " 1\r").prints(&["1 0", "0 -4", "1 0"]).stderr,
            "budget: refused 600000 bytes at take (test.c:3)\n  \
             mem1 holds 600000 bytes, from take (test.c:3)\n"
        );
        assert_eq!(run.prints(&["1 0"; 3]).stderr, "budget: set BUDGET_MB to a whole number\n");
    }
}

#[test]
fn it_is_short_and_safe() {
    let source = fs::read_to_string(root().join("examples/budget_layer.rs")).unwrap();
    assert!(source.lines().count() < 60 && source.contains("#![forbid(unsafe_code)]"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_function_that_it_does_not_hook_adds_at_most_9_instructions() {
    use clmux_tests::cost::{Bench, idle_driver};

    let bench = Bench::new(&idle_driver(), 1);
    let added = |layer| {
        bench.instructions_under(|run| run.env("OPENCL_LAYERS", &layer).env("BUDGET_MB", "1"))
    };
    let (ours, strangers) = (added(example("budget")), added(clmux_tests::layer("other").path()));
    assert!(ours <= 9.0 && strangers > 9.0, "{ours}, and {strangers} under a stranger's");
}
