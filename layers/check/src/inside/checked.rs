//! The checked copy of a program, and how it is built.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_check_protocol::{Options, Reason, Rewritten, UNLIKE};
use clmux_kit::cl::*;
use clmux_kit::{Device, Driver, Program, Retained, WorkGroupOf};
use clmux_state::{Build, Descriptions, Limits, Parameter};

use super::rewriter::{Builder, Built};
use crate::model::Tracked;

pub(super) struct Recipe {
    pub(super) rewritten: Rewritten,
    pub(super) options: Options,
    /// The name of the device that it is for.
    pub(super) device: String,
}

pub(super) struct Checked {
    pub(super) recipe: Arc<Recipe>,
    pub(super) program: Retained<Program>,
    /// One for each kernel of the table.
    pub(super) uses: Vec<Use>,
}

pub(super) struct Use {
    pub(super) launches: AtomicU64,
    /// The kernel itself, and the form that watches groups.
    pub(super) forms: [Form; 2],
}

#[derive(Default)]
pub(super) struct Form {
    pub(super) most_items: u64,
    /// The driver has refused to launch it.
    pub(super) is_refused: AtomicBool,
}

impl Checked {
    /// It also tells `own` the names of the kernels' arguments, which saves a third build.
    pub(super) fn build(
        driver: Driver,
        program: &Tracked,
        own: &Build,
        recipe: Arc<Recipe>,
        devices: &[Device],
    ) -> Result<Arc<Self>, Reason> {
        let builder = Builder { driver, context: context_of(program)?.handle.cast(), devices };
        let Built { program, kernels } =
            builder.build(&recipe.rewritten.source, &recipe.options).ok_or(Reason::NotBuilt)?;
        if kernels.contains_key(UNLIKE) {
            return Err(Reason::Macros);
        }
        let form = |name: Option<&String>| {
            let subject = WorkGroupOf(**kernels.get(name?)?, devices[0]);
            let most_items = driver.info::<usize>(subject, CL_KERNEL_WORK_GROUP_SIZE).ok()? as u64;
            Some(Form { most_items, is_refused: false.into() })
        };
        let (mut descriptions, mut uses) = (Descriptions::default(), Vec::new());
        for kernel in &recipe.rewritten.table.kernels {
            let twin = kernels.get(&kernel.name).ok_or(Reason::NotBuilt)?;
            let mut parameters = Parameter::all_of(driver, **twin).ok_or(Reason::NotBuilt)?;
            parameters.truncate(kernel.parameters as usize);
            descriptions.insert(kernel.name.clone(), parameters);
            let forms = [Some(&kernel.name), kernel.watching.as_ref()]
                .map(|name| form(name).unwrap_or_default());
            uses.push(Use { launches: 0.into(), forms });
        }
        _ = own.descriptions.set(descriptions);
        Ok(Self { recipe, program, uses }.into())
    }
}

pub(super) fn context_of(program: &Tracked) -> Result<&Tracked, Reason> {
    program.parent.as_ref().ok_or(Reason::NoSource)
}

/// Those of `wanted`, or else all of the context's. One source serves them only if they are alike.
pub(super) fn devices_of(
    program: &Tracked,
    wanted: &[Device],
) -> Result<(Vec<Device>, Arc<Limits>), Reason> {
    let all = &context_of(program)?.data.context().ok_or(Reason::NoSource)?.devices;
    let chosen =
        Vec::from_iter(all.iter().filter(|it| wanted.is_empty() || wanted.contains(&it.device)));
    match chosen[..] {
        [first, ..] if first.version < [1, 2] => Err(Reason::NotBuilt),
        [first, ref others @ ..] if others.iter().all(|other| other.name == first.name) => {
            Ok((chosen.iter().map(|limits| limits.device).collect(), first.clone()))
        }
        _ => Err(Reason::UnlikeDevices),
    }
}
