//! Functions that programs fetch by address. The clients' tests have them on newer drivers.

use std::collections::BTreeSet;

use clmux_gen::model::Returns;
use clmux_tests::machine::root;
use clmux_tests::{Build, Sandbox, library, program};

use crate::support::{EVERY_MODE, Tracing, row, with_real};

fn with_revision(name: &str, revision: &str) -> Build {
    let source = format!("#include \"fake_driver.c\"\n{}", include_str!("c/extensions.c"));
    library(&source).text("NAME", name).with(&format!("REVISION={revision}"))
}

/// Calls every extension function on drivers of these revisions. It gives the names of all, and
/// for each how many of the calls were traced.
#[cfg(target_arch = "x86_64")]
fn sweep(revisions: &[&str]) -> Vec<(String, usize)> {
    let sandbox = Sandbox::new();
    for (index, revision) in revisions.iter().enumerate() {
        sandbox.install(&index.to_string(), &with_revision(&index.to_string(), revision));
    }
    let functions = clmux_gen::read_api(root()).unwrap().extensions;
    // The loader answers this one itself.
    let functions: Vec<_> =
        functions.iter().filter(|it| it.name != "clGetICDLoaderInfoOCLICD").collect();
    let items = functions.iter().map(|it| {
        format!(
            "{{\"{}\", {}, {}}},",
            it.name,
            it.params.len(),
            u8::from(it.returns != Returns::Nothing)
        )
    });
    let list = format!(
        "struct {{ char *name; int arity, returns; }} fetched[] = {{{}}};",
        String::from_iter(items)
    );
    let sweep = program(&[&list, include_str!("c/extension_sweep.c")].join("\n"));
    let trace = sandbox.traced("calls,leaks", &sweep).prints(&[]).stderr;
    functions
        .iter()
        .map(|it| (it.name.to_string(), trace.matches(&format!("] {}(", it.name)).count()))
        .collect()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn each_function_reaches_its_own_platforms_driver_and_is_traced_on_the_first_four() {
    let counts = sweep(&["CL_MAKE_VERSION(1,0,0)"; 5]);
    assert!(counts.len() > 80 && counts.iter().all(|(_, count)| *count == 4), "{counts:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_function_whose_signature_may_differ_goes_straight_to_the_driver() {
    let untraced = |revision| -> BTreeSet<_> {
        sweep(&[revision])
            .into_iter()
            .filter_map(|(name, count)| (count == 0).then_some(name))
            .collect()
    };
    let [old, future, unsaid] =
        ["CL_MAKE_VERSION(0,9,1)", "CL_MAKE_VERSION(2,0,0)", "0"].map(untraced);
    assert!(old.contains("clCommandCopyBufferKHR") && old.contains("clUpdateMutableCommandsKHR"));
    assert!(
        !old.contains("clEnqueueCommandBufferKHR") && future.contains("clEnqueueCommandBufferKHR")
    );
    assert_eq!((old.len(), future.len(), &unsaid), (11, 24, &future));
}

#[test]
fn command_buffers_are_traced_and_judged_as_if_no_queue_had_been_swapped() {
    let sandbox = with_real("pocl");
    let replay = program(
        "#include \"command_buffers.h\"\nint main(void) { replay_on_each_kind_of_queue(); }",
    );
    let verdicts = ["0 -1140 0 0 ", "-1140 0 -1140 0 ", "0 -1140 0 0 ", "8 runs"];
    sandbox.run(&replay).unchecked().prints(&verdicts);
    let outcome = sandbox.traced(EVERY_MODE, &replay).prints(&verdicts);
    assert_eq!(row(&outcome.stderr, "clEnqueueCommandBufferKHR"), [12, 4]);
    assert_eq!(row(&outcome.stderr, "CommandBufferKHR"), [8, 0]);
    outcome.logs(&["cmdbuf1: cl_command_buffer_khr, 1 reference"]);
}
