//! A kernel's arguments, as they are set.

use clmux_check_rules::Rule;
use clmux_kit::args::{SetKernelArg, SetKernelArgSVMPointer};
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{Handle, Kernel, Kind};

use crate::model::{Passing, Tracked, Value};
use crate::spec::context::RuleContext;
use crate::spec::handles;
use crate::spec::memory::{flags, svm};
use crate::spec::unseen::UnseenObjects;

/// Gives the kernel if it has such an argument.
pub(in crate::spec) fn check_index(
    cx: &mut RuleContext<'_>,
    kernel: Kernel,
    index: u32,
) -> Option<Tracked> {
    let kernel = cx.object(kernel)?;
    let signature = &kernel.data.kernel()?.signature;
    let count = signature.parameters.len();
    if index as usize >= count {
        let message = format!(
            "arg_index is {index}, but {} has {}, counted from 0",
            signature.name,
            counted(count as u64, "argument")
        );
        cx.flag(Rule::ArgumentIndex, message).about(&kernel);
        return None;
    }
    Some(kernel)
}

/// Leaves in `cx` what the argument is going to be.
pub(in crate::spec) fn check(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    args: SetKernelArg<'_>,
) -> Option<()> {
    let kernel = check_index(cx, args.kernel, args.arg_index)?;
    let earlier = cx.findings.len();
    cx.argument = value_of(cx, unseen, &kernel, args);
    cx.findings[earlier..].iter_mut().for_each(|finding| _ = finding.about(&kernel));
    None
}

fn value_of(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    kernel: &Tracked,
    args: SetKernelArg<'_>,
) -> Option<Value<Tracked>> {
    let (signature, index) = (&kernel.data.kernel()?.signature, args.arg_index as usize);
    let (size, pointer) = (args.arg_size as u64, args.arg_value);
    let (passing, name) = (signature.passing(index), || signature.argument(index));
    let objects = &cx.model.objects;
    let kind = match passing {
        Some(Passing::Sampler) => Kind::Sampler,
        _ => Kind::Mem,
    };
    let status = if kind == Kind::Mem { CL_INVALID_MEM_OBJECT } else { CL_INVALID_SAMPLER };
    if let Some(object) = objects.of_kind_at(kind, pointer.address().address()) {
        let message = format!("{} is given {object} itself, and not its address", name());
        cx.refuse(Rule::HandleForAddress, status, message).about(&object);
        return None;
    }
    let wanted_size = match passing {
        None | Some(Passing::Local) => None,
        Some(Passing::Value { size }) => size,
        Some(_) => Some(size_of::<Handle>() as u64),
    };
    if let Some(wanted) = wanted_size.filter(|&wanted| wanted != size) {
        let is_handle = !matches!(passing, Some(Passing::Value { .. }));
        let what = if is_handle {
            format!("a {} of {wanted} bytes", kind.type_name())
        } else {
            counted(wanted, "byte")
        };
        let message = format!(
            "{} takes {what}, but {size} {} given",
            name(),
            if size == 1 { "was" } else { "were" }
        );
        // A driver that lets it through would take any bytes for a handle.
        match is_handle && !pointer.is_null() {
            true => cx.refuse(Rule::ArgumentSize, CL_INVALID_ARG_SIZE, message),
            false => cx.flag(Rule::ArgumentSize, message),
        };
        return None;
    }
    match (passing, pointer.is_null()) {
        (Some(Passing::Local), false) => {
            _ = cx.flag(
                Rule::ArgumentValue,
                format!("{} takes a size and NULL, but arg_value is not NULL", name()),
            )
        }
        (Some(Passing::Local), true) if size == 0 => {
            _ = cx.flag(Rule::ArgumentSize, format!("{} is given a size of 0", name()))
        }
        (Some(Passing::Local), true) => return Some(Value::Local(size)),
        (None | Some(Passing::Global { .. } | Passing::Constant), true)
        | (Some(Passing::Value { .. }), false) => {}
        (Some(_), true) => {
            _ = cx.flag(
                Rule::ArgumentValue,
                format!("{} takes a value, but arg_value is NULL", name()),
            )
        }
        // Without a declaration, only the handle of a known memory object is told from other bytes.
        (None, false) => {
            let handle = pointer.value::<Handle>()?;
            let is_known = objects.has(kind, handle)
                || objects.released(handle.address()).is_some_and(|it| it.kind == kind);
            return is_known
                .then(|| handles::check(cx, unseen, &name, kind, handle, status))?
                .map(Value::Object);
        }
        (Some(passing), false) => {
            let Some(handle) = pointer.value::<Handle>() else {
                let message =
                    format!("{} is given {}, which cannot be read", name(), pointer.address());
                cx.refuse(Rule::BadPointer, CL_INVALID_ARG_VALUE, message);
                return None;
            };
            let is_pointer = matches!(passing, Passing::Global { .. } | Passing::Constant);
            // Intel's accelerators are declared as samplers.
            if is_pointer && handle.is_null()
                || kind == Kind::Sampler && objects.has(Kind::Accelerator, handle)
            {
                return None;
            }
            let object = handles::check(cx, unseen, &name, kind, handle, status)?;
            handles::check_same_context(cx, kernel, &object);
            check_suits(cx, &name, passing, &object);
            return Some(Value::Object(object));
        }
    }
    None
}

fn check_suits(
    cx: &mut RuleContext<'_>,
    name: &dyn Fn() -> String,
    passing: Passing,
    object: &Tracked,
) -> Option<()> {
    let memory = object.data.memory()?;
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
    let Passing::Image { is_read, is_written, .. } = passing else { return None };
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
    None
}

pub(in crate::spec) fn check_pointer(
    cx: &mut RuleContext<'_>,
    args: SetKernelArgSVMPointer,
) -> Option<()> {
    let kernel = check_index(cx, args.kernel, args.arg_index)?;
    let (signature, index) = (&kernel.data.kernel()?.signature, args.arg_index as usize);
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
    cx.argument = cx.model.svm_at(address).map(|(allocation, _)| Value::Object(allocation));
    None
}
