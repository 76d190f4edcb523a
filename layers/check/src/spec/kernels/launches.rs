//! Launching a kernel.

use clmux_check_rules::Rule;
use clmux_kit::Kind;
use clmux_kit::args::{EnqueueNDRangeKernel, EnqueueNativeKernel};
use clmux_state::Limits;

use super::{operands, sizes};
use crate::model::{Launch, Tracked};
use crate::spec::context::RuleContext;
use crate::spec::plan::Plan;
use crate::spec::stop::{Stop, Unknown};

/// `args` are `None` for a task, which is one work-item.
pub(in crate::spec) fn check(
    cx: &mut RuleContext<'_>,
    args: Option<EnqueueNDRangeKernel<'_>>,
) -> Result<Plan, Stop> {
    let kernel = cx.first(Kind::Kernel).ok_or(Unknown)?;
    let queue = cx.queue().ok_or(Unknown)?;
    let device = &queue.data.queue().ok_or(Unknown)?.device;
    cx.about(&kernel, |cx| check_on(cx, &kernel, device, args))
}

fn check_on(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    device: &Limits,
    args: Option<EnqueueNDRangeKernel<'_>>,
) -> Result<Plan, Stop> {
    let signature = &kernel.data.kernel().ok_or(Unknown)?.signature;
    operands::check(cx, kernel, device)?;
    let (global, local) = match args {
        Some(args) => sizes::check_global(cx, device, args)?,
        None => (vec![1], Some(vec![1])),
    };
    // A launch with no work-items has no groups either.
    if let Some(local) = &local
        && !global.contains(&0)
    {
        sizes::check_local(cx, signature, device, local);
        sizes::check_even(cx, kernel, device, &global, local);
    }
    Ok(Plan::launch(cx.model, Launch::new(kernel.clone(), global, local)))
}

pub(in crate::spec) fn check_native(cx: &mut RuleContext<'_>, args: EnqueueNativeKernel<'_>) {
    if args.user_func.is_null() {
        cx.unreadable("user_func", 0);
    } else if args.args.is_null() != (args.cb_args == 0) {
        cx.flag(
            Rule::BadPointer,
            format!("args is {}, but cb_args is {}", args.args.address(), args.cb_args),
        );
    } else if args.num_mem_objects > 0 && (args.args.is_null() || args.args_mem_loc.is_null()) {
        cx.flag(
            Rule::BadPointer,
            format!(
                "num_mem_objects is {}, but args or args_mem_loc is NULL",
                args.num_mem_objects
            ),
        );
    }
}
