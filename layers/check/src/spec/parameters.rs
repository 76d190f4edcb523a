//! The conditions that many functions have alike.

use clmux_check_rules::Rule;
use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Function, Meaning, Param, Value, names};

use super::context::RuleContext;
use super::objects::setup;

pub(super) fn check(cx: &mut RuleContext<'_>) {
    let (call, function) = (cx.call, cx.call.function());
    check_count(cx);
    check_callback(cx);
    check_listing(cx);
    for &(name, meaning) in function.params() {
        match (meaning, name) {
            (Meaning::Text, "kernel_name" | "kernel_names") | (Meaning::In(..), "il")
                if call.number(name) == Some(0) =>
            {
                cx.unreadable(name, 0)
            }
            (Meaning::Properties(_), _) if !function.is_fetched() => check_property_names(cx, name),
            _ => {}
        }
    }
    if function.params().iter().any(|param| matches!(param.0, "device" | "device_list")) {
        setup::check_devices_belong(cx);
    }
}

/// A list that may not be empty.
fn check_count(cx: &mut RuleContext<'_>) {
    use Function::*;
    let name = match cx.call.function() {
        clCreateContext | clCreateProgramWithBinary | clCreateProgramWithBuiltInKernels => {
            Param::num_devices
        }
        clWaitForEvents | clEnqueueWaitForEvents => Param::num_events,
        clCreateProgramWithSource => Param::count,
        clCreateProgramWithIL => Param::length,
        clLinkProgram => Param::num_input_programs,
        _ => return,
    };
    if cx.call.number(name) == Some(0) {
        cx.flag(Rule::InvalidValue, format!("{name} is 0"));
    }
}

fn check_callback(cx: &mut RuleContext<'_>) {
    use Function::*;
    if cx.call.number(Param::pfn_notify) != Some(0) {
        return;
    }
    let sets_callback = matches!(
        cx.call.function(),
        clSetEventCallback
            | clSetMemObjectDestructorCallback
            | clSetContextDestructorCallback
            | clSetProgramReleaseCallback
    );
    if sets_callback {
        cx.unreadable("pfn_notify", 0);
    } else if cx.call.number(Param::user_data).is_some_and(|data| data != 0) {
        cx.flag(Rule::BadPointer, "user_data is given, but pfn_notify is NULL");
    }
}

/// A list for the driver to fill.
fn check_listing(cx: &mut RuleContext<'_>) {
    let (list, room, is_null, lacks_count) = match cx.call.args() {
        Args::GetPlatformIDs(it) => {
            ("platforms", it.num_entries, it.platforms.is_null(), it.num_platforms.is_null())
        }
        Args::GetDeviceIDs(it) => {
            ("devices", it.num_entries, it.devices.is_null(), it.num_devices.is_null())
        }
        // This one may be asked for nothing at all.
        Args::GetSupportedImageFormats(it) => {
            ("image_formats", it.num_entries, it.image_formats.is_null(), false)
        }
        _ => return,
    };
    if !is_null && room == 0 {
        cx.flag(Rule::BadPointer, format!("num_entries is 0, but {list} is not NULL"));
    } else if is_null && lacks_count {
        cx.flag(Rule::BadPointer, format!("{list} and num_{list} are both NULL"));
    }
}

fn check_property_names(cx: &mut RuleContext<'_>, parameter: &str) {
    match cx.call.value(parameter, None) {
        Some(Value::Properties(pairs)) => {
            let mut names = pairs.iter().map(|pair| pair[0]).enumerate();
            // Some extensions have lists within the list, which make the pairs unreliable.
            let is_core = |name| {
                name < CL_GL_CONTEXT_KHR as u64 && names::ENUMERANTS.of(name as i64).is_some()
            };
            let repeated = names.find(|&(index, name)| {
                is_core(name) && pairs[..index].iter().any(|pair| pair[0] == name)
            });
            if let Some((_, name)) = repeated {
                cx.flag(
                    Rule::InvalidProperty,
                    format!("{parameter} has {} twice", names::enumerant(name)),
                );
            }
        }
        Some(Value::Address(address)) if !address.is_null() => {
            cx.unreadable(parameter, address.address())
        }
        _ => {}
    }
}
