//! `--timeline`

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use clmux_tests::Sandbox;
use clmux_tests::machine::{root, target_dir};
use serde_json::Value;

use crate::support::{EVERY_MODE, Tracing, on_llvmpipe, scene, spans, with_fake, with_real};

fn start(span: &Value) -> f64 {
    span["ts"].as_f64().unwrap()
}

fn end(span: &Value) -> f64 {
    start(span) + span["dur"].as_f64().unwrap()
}

fn track<'a>(events: &'a [Value], span: &Value) -> &'a str {
    let naming =
        events.iter().find(|event| event["name"] == "thread_name" && event["tid"] == span["tid"]);
    naming.unwrap()["args"]["name"].as_str().unwrap()
}

fn host_calls<'a>(events: &'a [Value], name: &str) -> Vec<&'a Value> {
    spans(events, "host").into_iter().filter(|span| span["name"] == name).collect()
}

#[test]
fn kernels_and_transfers_lie_on_their_queues_between_the_calls_that_enqueue_and_await_them() {
    let sandbox = with_real("pocl");
    let program = scene(
        "cl_command_queue second = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
        for (int i = 0; i < 3; i++) launch_on(second, NULL, NULL), OK(clFinish(second)), usleep(20000);
        first_number()",
    );
    for run in sandbox.on_both_loaders(sandbox.traced("timeline", &program)) {
        assert_eq!(run.ok().stderr, "");
        let events = sandbox.timeline();
        let (kernels, transfers) = (spans(&events, "kernel"), spans(&events, "transfer"));
        assert_eq!((kernels.len(), transfers.len()), (3, 1));
        let calls = host_calls(&events, "clEnqueueNDRangeKernel")
            .into_iter()
            .zip(host_calls(&events, "clFinish"));
        for (kernel, (enqueue, finish)) in kernels.iter().zip(calls) {
            assert_eq!(
                (kernel["name"].as_str(), track(&events, enqueue)),
                (Some("add"), "host t1")
            );
            assert!(track(&events, kernel).starts_with("queue2 on pthread"));
            assert!(
                start(enqueue) <= start(kernel)
                    && start(kernel) < end(kernel)
                    && end(kernel) <= end(finish)
            );
        }
        assert!(track(&events, transfers[0]).starts_with("queue1 on "));
        assert_eq!(
            (transfers[0]["name"].as_str(), transfers[0]["args"]["bytes"].as_u64()),
            (Some("ReadBuffer"), Some(256))
        );
        fs::remove_file(sandbox.path("timeline.json")).unwrap();
    }
}

#[test]
fn a_device_clock_that_is_days_ahead_is_brought_to_the_hosts() {
    let sandbox = with_fake();
    sandbox.traced("timeline", &scene("for (int i = 0; i < 50; i++) launch(), usleep(100)")).ok();
    let events = sandbox.timeline();
    let kernels = spans(&events, "kernel");
    assert_eq!(kernels.len(), 50);
    for (kernel, enqueue) in kernels.iter().zip(host_calls(&events, "clEnqueueNDRangeKernel")) {
        assert!(
            (start(enqueue) - 0.001..end(enqueue) + 0.001).contains(&start(kernel)),
            "{kernel} {enqueue}"
        );
        assert_eq!(kernel["dur"], 1.5);
    }
}

#[test]
fn a_hostile_kernel_name_stays_text() {
    let name = b"a\"},{\"ph\":\"X\\\n]}\n\x1b[2J\xff";
    let sandbox = with_fake();
    let run = sandbox.traced(EVERY_MODE, &scene("launch()")).env("KERNEL", OsStr::from_bytes(name));
    let text = run.ok().stderr;
    assert_eq!(spans(&sandbox.timeline(), "kernel")[0]["name"], *String::from_utf8_lossy(name));
    assert!(
        text.contains(r"\n]}\n\u{1b}[2J") && !text.contains('\x1b') && !text.contains("\n]}"),
        "{text}"
    );
}

#[test]
fn the_layer_refuses_to_spoil_another_file() {
    let sandbox = with_fake();
    sandbox.write("timeline.json", "{\"mine\": [\n]}\n");
    sandbox.traced("timeline", &scene("launch()")).ok().logs(&[
        "not tracing",
        "timeline.json",
        "other than a timeline",
    ]);
    assert_eq!(sandbox.text("timeline.json"), "{\"mine\": [\n]}\n");
}

/// What Perfetto's trace processor gives for each query, whose answer is one string.
fn ask_perfetto<const N: usize>(sandbox: &Sandbox, queries: [&str; N]) -> Vec<String> {
    let folder = target_dir().join("clients/perfetto");
    assert!(folder.is_dir(), "no {}: run `cargo xtask test --all`", folder.display());
    let script = root().join("tests/data/perfetto.js");
    let run = sandbox.command("node").arg(script).arg(folder).arg("timeline.json").args(queries);
    run.ok().lines().into_iter().map(Into::into).collect()
}

#[test]
#[ignore = "needs Perfetto and Node.js; run by `cargo xtask test --all`"]
fn perfetto_finds_no_error_every_slice_an_arrow_to_each_command_and_the_memory() {
    let program = scene(
        "launch(), launch(), first_number(), clReleaseMemObject(clCreateBuffer(context, 0, 1000, NULL, NULL))",
    );
    for driver in ["pocl", "rusticl"] {
        let sandbox = with_real(driver);
        on_llvmpipe(sandbox.traced("timeline", &program)).ok();
        let slices = sandbox.timeline().iter().filter(|event| event["ph"] == "X").count();
        let queries = [
            "select 'errors:' || ifnull(group_concat(name), '') from stats where value > 0 and severity != 'info'",
            "select '' || count(*) from slice",
            "select group_concat(a.name || '>' || b.name) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
            "select name || ' ' || group_concat(cast(value as int)) from counter join track on track.id = track_id",
        ];
        let arrows =
            "clEnqueueNDRangeKernel>add,clEnqueueNDRangeKernel>add,clEnqueueReadBuffer>ReadBuffer";
        let expected = ["errors:", &slices.to_string(), arrows, "memory bytes 256,1256,256"];
        assert_eq!(ask_perfetto(&sandbox, queries), expected);
    }
}

#[test]
fn a_timeline_of_the_first_release_is_continued_and_keeps_its_fields() {
    let sandbox = with_fake();
    sandbox.copy("timeline.json", &root().join("tests/data/timeline-1.json"));
    let old = sandbox.timeline();
    sandbox.traced("timeline", &scene("launch()")).ok();
    let events = sandbox.timeline();
    let (kept, new) = events.split_at(old.len());
    assert_eq!(kept, old);
    let keys = |event: &Value| -> BTreeSet<_> {
        [event, &event["args"]]
            .into_iter()
            .flat_map(|it| it.as_object().unwrap().keys().cloned())
            .collect()
    };
    for (old, new) in old.iter().zip(new.iter().filter(|event| event["ph"] != "C")) {
        assert!(
            (&old["name"], &old["cat"]) == (&new["name"], &new["cat"])
                && keys(old).is_subset(&keys(new)),
            "{old} {new}"
        );
    }
}
