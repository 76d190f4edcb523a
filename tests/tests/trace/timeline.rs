//! `--timeline`

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::{EVERY_MODE, Tracing, scene, spans, with_fake, with_real};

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
