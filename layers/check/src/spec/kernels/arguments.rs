//! A kernel's arguments, as they are set.

use clmux_check_rules::Rule;
use clmux_kit::args::{SetKernelArg, SetKernelArgSVMPointer};
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{Kernel, Kind};
use clmux_state::Passing;

use super::trials;
use crate::model::Tracked;
use crate::spec::context::RuleContext;
use crate::spec::handles;
use crate::spec::memory::{flags, svm};
use crate::spec::stop::{Stop, Unknown};
use crate::spec::unseen::UnseenObjects;

/// Gives the kernel if it has such an argument.
pub(in crate::spec) fn check_index(
    cx: &mut RuleContext<'_>,
    kernel: Kernel,
    index: u32,
) -> Result<Tracked, Stop> {
    let kernel = cx.object(kernel).ok_or(Unknown)?;
    let signature = &kernel.data.kernel().ok_or(Unknown)?.signature;
    let count = signature.parameters.len();
    if index as usize >= count {
        let message = format!(
            "arg_index is {index}, but {} has {}, counted from 0",
            signature.name,
            counted(count as u64, "argument")
        );
        cx.flag(Rule::ArgumentIndex, message).about(&kernel);
        return Err(Stop::Broken);
    }
    Ok(kernel)
}

pub(in crate::spec) fn check(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    args: SetKernelArg<'_>,
) -> Result<(), Stop> {
    let kernel = check_index(cx, args.kernel, args.arg_index)?;
    cx.about(&kernel, |cx| check_value(cx, unseen, &kernel, args))
}

fn check_value(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    kernel: &Tracked,
    args: SetKernelArg<'_>,
) -> Result<(), Stop> {
    let signature = &kernel.data.kernel().ok_or(Unknown)?.signature;
    let (index, pointer, objects) = (args.arg_index as usize, args.arg_value, &cx.model.objects);
    let (passing, name) = (signature.passing(index), || signature.argument(index));
    let (kind, status) = match passing {
        Some(Passing::Sampler) => (Kind::Sampler, CL_INVALID_SAMPLER),
        _ => (Kind::Mem, CL_INVALID_MEM_OBJECT),
    };
    if let Some(object) = objects.of_kind_at(kind, pointer.address().address()) {
        let message = format!("{} is given {object} itself, and not its address", name());
        cx.refuse(Rule::HandleForAddress, status, message).about(&object);
        return Err(Stop::Broken);
    }
    let Some(passing) = passing else {
        // Without a declaration, a released object's handle may as well be a number.
        if !pointer.is_null()
            && let Some(handle) = pointer.handle()
            && !objects.has(kind, handle)
            && objects.released(handle.address()).is_some_and(|it| it.kind == kind)
            && trials::takes_object(cx.call.driver(), kernel, args.arg_index)
        {
            return handles::check(cx, unseen, &name, kind, handle, status).map(drop);
        }
        return Err(Stop::Unknown);
    };
    if passing == Passing::Local {
        return check_local(cx, &name, args);
    }
    check_size(cx, &name, passing, kind, args)?;
    let is_pointer = matches!(passing, Passing::Global { .. } | Passing::Constant);
    if pointer.is_null() && !is_pointer {
        cx.flag(Rule::ArgumentValue, format!("{} takes a value, but arg_value is NULL", name()));
        return Err(Stop::Broken);
    }
    if pointer.is_null() || matches!(passing, Passing::Value { .. }) {
        return Ok(());
    }
    let Some(handle) = pointer.handle() else {
        let message = format!("{} is given {}, which cannot be read", name(), pointer.address());
        cx.refuse(Rule::BadPointer, CL_INVALID_ARG_VALUE, message);
        return Err(Stop::Broken);
    };
    // Intel's accelerators are declared as samplers.
    if is_pointer && handle.is_null()
        || kind == Kind::Sampler && objects.has(Kind::Accelerator, handle)
    {
        return Ok(());
    }
    let object = handles::check(cx, unseen, &name, kind, handle, status)?;
    handles::check_same_context(cx, kernel, &object);
    check_suits(cx, &name, passing, &object);
    Ok(())
}

fn check_local(
    cx: &mut RuleContext<'_>,
    name: &dyn Fn() -> String,
    args: SetKernelArg<'_>,
) -> Result<(), Stop> {
    if !args.arg_value.is_null() {
        let message = format!("{} takes a size and NULL, but arg_value is not NULL", name());
        cx.flag(Rule::ArgumentValue, message);
        return Err(Stop::Broken);
    }
    if args.arg_size == 0 && cx.is_before([3, 1]) {
        let message = format!("{} is given a size of 0, which needs OpenCL 3.1", name());
        cx.flag(Rule::ArgumentSize, message);
        return Err(Stop::Broken);
    }
    Ok(())
}

/// `kind` is that of the handle, unless the argument is passed by value.
fn check_size(
    cx: &mut RuleContext<'_>,
    name: &dyn Fn() -> String,
    passing: Passing,
    kind: Kind,
    args: SetKernelArg<'_>,
) -> Result<(), Stop> {
    let size = args.arg_size as u64;
    let (wanted, is_handle) = match passing {
        Passing::Value { size } => (size, false),
        _ => (Some(size_of::<usize>() as u64), true),
    };
    if let Some(wanted) = wanted
        && wanted != size
    {
        let what = if is_handle {
            format!("a {} of {wanted} bytes", kind.type_name())
        } else {
            counted(wanted, "byte")
        };
        let verb = if size == 1 { "was" } else { "were" };
        let message = format!("{} takes {what}, but {size} {verb} given", name());
        // A driver that lets it through would take any bytes for a handle.
        if is_handle && !args.arg_value.is_null() {
            cx.refuse(Rule::ArgumentSize, CL_INVALID_ARG_SIZE, message);
        } else {
            cx.flag(Rule::ArgumentSize, message);
        }
        return Err(Stop::Broken);
    }
    Ok(())
}

fn check_suits(
    cx: &mut RuleContext<'_>,
    name: &dyn Fn() -> String,
    passing: Passing,
    object: &Tracked,
) {
    let Some(memory) = object.data.memory() else { return };
    let image = memory.image();
    let suits = match passing {
        Passing::Image { kind, .. } => {
            image.is_some_and(|image| kind.is_none_or(|kind| kind == image.kind))
        }
        Passing::Pipe => false,
        _ => image.is_none(),
    };
    if !suits {
        let message = format!("{} is given {object}, which is {}", name(), memory.noun());
        cx.refuse(Rule::WrongKind, CL_INVALID_MEM_OBJECT, message).about(object);
    }
    let Passing::Image { is_read, is_written, .. } = passing else { return };
    let forbidding = memory.flags
        & (if is_read { CL_MEM_WRITE_ONLY } else { 0 }
            | if is_written { CL_MEM_READ_ONLY } else { 0 });
    if forbidding != 0 {
        cx.flag(
            Rule::ArgumentValue,
            format!("{} is given {object}, which is {}", name(), flags::named(forbidding)),
        )
        .about(object);
    }
}

pub(in crate::spec) fn check_pointer(
    cx: &mut RuleContext<'_>,
    args: SetKernelArgSVMPointer,
) -> Result<(), Stop> {
    let kernel = check_index(cx, args.kernel, args.arg_index)?;
    let (signature, index) =
        (&kernel.data.kernel().ok_or(Unknown)?.signature, args.arg_index as usize);
    let (name, address) = (|| signature.argument(index), args.arg_value.address());
    if !matches!(signature.passing(index), None | Some(Passing::Global { .. } | Passing::Constant))
    {
        cx.flag(
            Rule::ArgumentValue,
            format!("{} is not a pointer to global or constant memory", name()),
        )
        .about(&kernel);
    } else if let Some(object) = cx.model.objects.of_kind_at(Kind::Mem, address) {
        let message = format!("{} is given {object}, where a pointer is wanted", name());
        cx.refuse(Rule::WrongKind, CL_INVALID_ARG_VALUE, message).about(&object).about(&kernel);
    }
    svm::check_is_shared(cx, &name, args.arg_value);
    Ok(())
}
