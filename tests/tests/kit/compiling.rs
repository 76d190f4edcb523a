//! What the compiler lets a layer without `unsafe` do.

use std::fs;
use std::process::Command;

use clmux_tests::Sandbox;
use clmux_tests::machine::root;

use crate::BUILT;

/// The errors in `items`, each as its code and its message.
fn errors_in(items: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    let head = "#![forbid(unsafe_code)] use clmux_kit::{args::*, cl::*, *};";
    let file = sandbox.write("layer.rs", format!("{head}\n{items}"));
    let output = Command::new("rustc")
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short"])
        .args(["-Awarnings", "--out-dir"])
        .args([sandbox.path(""), file])
        .arg(format!("--extern=clmux_kit={}", BUILT.join("libclmux_kit.rlib").display()))
        .arg(format!("-Ldependency={}", BUILT.join("deps").display()))
        .current_dir(root())
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let errors = stderr.lines().filter_map(|line| Some(line.split_once(": error")?.1.to_owned()));
    let errors = Vec::from_iter(errors);
    assert_eq!(output.status.success(), errors.is_empty(), "{stderr}");
    errors
}

/// `misuse` has the one error that `reason` is part of, and its `twin` has none.
#[track_caller]
fn refused(misuse: &str, reason: &str, twin: &str) {
    let errors_of = |body| {
        errors_in(&format!(
            "fn hook(call: &Call, driver: Driver, queue: Queue, buffer: Mem) {{ {body}; }}"
        ))
    };
    let errors = errors_of(misuse);
    assert!(matches!(&errors[..], [error] if error.contains(reason)), "{errors:#?}");
    assert_eq!(errors_of(twin), [""; 0]);
}

fn read_to(pointer: &str) -> String {
    format!(
        "driver.call(EnqueueReadBuffer {{ command_queue: queue, buffer, blocking_read: CL_TRUE,
            offset: 0, size: 1 << 20, ptr: {pointer}, num_events_in_wait_list: 0,
            event_wait_list: In::NULL, event: Out::NULL }})"
    )
}

#[test]
fn a_read_cannot_overwrite_an_immutable_string() {
    let misuse = read_to("In::from(String::from(\"text\").as_bytes()).address()");
    let twin = "driver.read_buffer(queue, buffer, 0, &mut String::from(\"text\").into_bytes())";
    refused(&misuse, "EnqueueReadBuffer<'_>` is unsafe", twin);
}

#[test]
fn a_read_cannot_be_longer_than_its_vector() {
    let misuse = read_to("Out::from(&mut vec![0_u8; 16][..]).address()");
    let twin = "driver.read_buffer(queue, buffer, 0, &mut vec![0_u8; 16])";
    refused(&misuse, "EnqueueReadBuffer<'_>` is unsafe", twin);
}

#[test]
fn the_programs_read_cannot_be_made_longer() {
    refused(
        "call.forward_with(EnqueueReadBuffer { size: 1 << 20, ..call.get().unwrap() })",
        "EnqueueReadBuffer<'_>` is unsafe",
        "call.forward_with(EnqueueCopyBuffer { size: 1 << 20, ..call.get().unwrap() })",
    );
}

#[test]
fn a_source_cannot_have_a_false_length() {
    refused(
        "call.forward_with(CreateProgramWithSource { lengths: (&(1 << 20)).into(), ..call.get().unwrap() })",
        "CreateProgramWithSource<'_>` is unsafe",
        "call.forward_with_source(c\"kernel void k() {}\")",
    );
}

#[test]
fn a_piece_of_source_which_may_have_no_end_is_not_text() {
    refused(
        "let _: Option<Text> = call.get::<CreateProgramWithSource>().unwrap().strings.get(0)",
        "[E0308]",
        "let _: Option<Text> = call.get::<CompileProgram>().unwrap().header_include_names.get(0)",
    );
}

#[test]
fn bytes_cannot_become_a_handle_or_text() {
    let value = |name| format!("In::from(&8_usize.to_ne_bytes()[..]).value::<{name}>()");
    let read = |item| format!("driver.read_buffer(queue, buffer, 0, &mut [{item}])");
    for name in ["Mem", "Handle", "Text", "ImageDesc"] {
        refused(&value(name), "Plain` is not satisfied", &value("usize"));
    }
    refused(&read("Mem::NULL"), "Plain` is not satisfied", &read("0_usize"));
    let info = |name| format!("driver.info::<{name}>(buffer, CL_MEM_SIZE)");
    refused(&info("Text"), "Answer` is not satisfied", &info("usize"));
}

#[test]
fn a_kernels_argument_cannot_be_a_made_up_handle() {
    refused(
        "call.forward_with(SetKernelArg { arg_value: (&[8; 8][..]).into(), ..call.get().unwrap() })",
        "SetKernelArg<'_>` is unsafe",
        "driver.clear_argument(call.first().unwrap(), 0, 8)",
    );
}

#[test]
fn the_room_for_binaries_cannot_hold_made_up_pointers() {
    let ask = |name| {
        format!(
            "call.forward_with({name} {{ param_value: (&mut [8; 8][..]).into(), ..call.get().unwrap() }})"
        )
    };
    refused(&ask("GetProgramInfo"), "GetProgramInfo<'_>` is unsafe", &ask("GetDeviceInfo"));
}

#[test]
fn the_programs_callback_cannot_be_put_on_another_object() {
    refused(
        "call.forward_with(SetMemObjectDestructorCallback { memobj: buffer, ..call.get().unwrap() })",
        "SetMemObjectDestructorCallback` is unsafe",
        "driver.on_destroy(buffer, || {})",
    );
}

#[test]
fn a_reference_that_the_layer_lacks_cannot_be_given_up() {
    let twin = "Outcome::created(driver.retain(buffer).unwrap())";
    refused("driver.call(ReleaseMemObject { memobj: buffer })", "Object` is unsafe", twin);
    refused("driver.adopt(buffer)", "[E0133]", twin);
    refused("Outcome::created(buffer)", "[E0308]", twin);
}

#[test]
fn a_callback_cannot_be_kept_beyond_its_turn() {
    refused(
        "call.forward_with_relay(|callback| drop(std::thread::spawn(move || callback.run())))",
        "[E0521]",
        "call.forward_with_relay(|callback| callback.run())",
    );
}

#[test]
fn an_output_cannot_be_read_on_another_thread() {
    let read = |item| {
        format!(
            "let it = {item}; std::thread::scope(|scope| drop(scope.spawn(move || it.is_empty())))"
        )
    };
    let output = "call.get::<GetDeviceInfo>().unwrap().param_value";
    let twin = read(format!("{output}.to_vec().unwrap()"));
    refused(&read(format!("*{output}")), "cannot be sent between threads", &twin);
}

#[test]
fn the_kits_traits_cannot_be_implemented() {
    let own = "#[derive(Clone, Copy)] struct Own(Mem);
        impl From<Own> for Handle { fn from(own: Own) -> Self { own.0.into() } }";
    let typed = "impl Typed for Own { const KIND: Kind = Kind::Event;
        fn from_handle(handle: Handle) -> Self { Own(handle.cast()) } }";
    refused(&format!("{own} {typed}"), "Sealed` is not satisfied", own);
    let readable = "impl Readable for Own { type Raw = usize; }";
    let errors = errors_in(&format!("{own} {readable}"));
    assert!(errors.iter().any(|error| error.contains("[E0200]")), "{errors:#?}");
    refused("Mem::from_raw(8, None)", "[E0133]", "Mem::NULL");
}

#[test]
fn a_parameters_name_is_checked() {
    refused("call.number(Param::sise)", "[E0599]", "call.number(Param::size)");
}

#[test]
fn the_guides_snippets_compile() {
    let guide = fs::read_to_string(root().join("docs/layers.md")).unwrap();
    let snippets = guide.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let layers = Vec::from_iter(snippets.map(|snippet| {
        let (start, hooks) = if snippet.starts_with("fn ") { ("", snippet) } else { (snippet, "") };
        format!(
            "const _: () = {{ struct Own; impl Layer for Own {{
                fn start(setup: &mut Setup) -> Result<Self, String> {{ {start} Ok(Self) }}
                {hooks} }} }};"
        )
    }));
    assert!(layers.len() >= 2);
    assert_eq!(errors_in(&layers.concat()), [""; 0]);
}
