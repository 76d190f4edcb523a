//! A launch that may have damaged guard zones, and what is said of it.

use std::sync::Arc;

use clmux_check_rules::Rule;
use clmux_kit::text::counted;

use super::buffers::Buffers;
use super::entry::Guard;
use super::zones::{MARGIN, Reach};
use crate::model::{Shape, Tracked};
use crate::order::Command;
use crate::report::{Caller, Finding};
use crate::spec::Plan;

/// One launch, or several in a row that are alike.
pub(super) struct Launch {
    /// Of the last.
    pub(super) command: Arc<Command>,
    pub(super) count: u64,
    pub(super) caller: Caller,
    kernel: Tracked,
    global_size: Vec<usize>,
    targets: Vec<Target>,
}

/// A guarded buffer that the kernel can write.
struct Target {
    buffer: Tracked,
    /// The indices of the arguments that lead to it.
    arguments: Vec<usize>,
}

impl Launch {
    /// With the guard of each target. `None` if there is none.
    pub(super) fn of(
        buffers: &Buffers,
        plan: &Plan,
        command: &Arc<Command>,
        caller: impl FnOnce() -> Caller,
    ) -> Option<(Self, Vec<Arc<Guard>>)> {
        let launch = plan.launch.as_ref()?;
        let signature = &launch.kernel.data.kernel()?.signature;
        let (mut targets, mut guards) = (Vec::<Target>::new(), Vec::new());
        for touch in &plan.touches {
            let (index, shape) = (touch.argument?, touch.memory.data.memory()?.shape);
            let buffer = match (shape, &touch.memory.parent) {
                _ if signature.passing(index).is_some_and(|passing| passing.only_reads()) => {
                    continue;
                }
                (Shape::Buffer, _) => &touch.memory,
                (Shape::SubBuffer, Some(parent)) => parent,
                _ => continue,
            };
            if let Some(known) = targets.iter_mut().find(|it| Arc::ptr_eq(&it.buffer, buffer)) {
                known.arguments.push(index);
            } else if let Some(guard) = buffers.guard(buffer.handle.cast()) {
                targets.push(Target { buffer: buffer.clone(), arguments: vec![index] });
                guards.push(guard);
            }
        }
        let (kernel, global_size) = (launch.kernel.clone(), launch.global_size.clone());
        (!guards.is_empty()).then(|| {
            (
                Self {
                    command: command.clone(),
                    count: 1,
                    caller: caller(),
                    kernel,
                    global_size,
                    targets,
                },
                guards,
            )
        })
    }

    /// Whether a report would say the same of both.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Target, &Target)| {
            Arc::ptr_eq(&one.buffer, &other.buffer) && one.arguments == other.arguments
        };
        Arc::ptr_eq(&self.kernel, &other.kernel)
            && (self.caller, &self.global_size, self.targets.len())
                == (other.caller, &other.global_size, other.targets.len())
            && self.targets.iter().zip(&other.targets).all(is_same)
    }

    /// `damage` has, for each target, that before its buffer and that after it.
    pub(super) fn finding(&self, damage: &[[Option<Reach>; 2]]) -> Option<Finding> {
        let signature = &self.kernel.data.kernel()?.signature;
        let damaged = || {
            self.targets.iter().zip(damage).filter(|(_, sides)| sides.iter().any(Option::is_some))
        };
        let clauses = Vec::from_iter(damaged().map(|(Target { buffer, arguments }, sides)| {
            let sides = sides
                .iter()
                .zip(["before the start", "past the end"])
                .filter_map(|(reach, side)| Some(format!("{} {side}", extent((*reach)?))));
            let arguments =
                Vec::from_iter(arguments.iter().map(|&index| signature.argument(index)))
                    .join(" or ");
            format!(
                "{arguments} was written {} of {buffer}, which has {}",
                Vec::from_iter(sides).join(" and "),
                counted(buffer.size.unwrap_or(0), "byte")
            )
        }));
        let mut finding = Finding::new(
            Rule::BufferOverflow,
            Some(clauses.join("; ")).filter(|_| !clauses.is_empty())?,
        );
        let launches = if self.count == 1 {
            "the launch".into()
        } else {
            format!("at least one of {} launches in a row", self.count)
        };
        finding.detail(format!(
            "in {launches} of {} with the global size {:?}",
            self.kernel, self.global_size
        ));
        damaged().for_each(|(target, _)| _ = finding.about(&target.buffer));
        finding.of_kernel(self.kernel.label.clone());
        Some(finding)
    }
}

fn extent([nearest, furthest]: Reach) -> String {
    let most = if furthest == MARGIN {
        format!("{MARGIN} or more bytes")
    } else {
        counted(furthest as u64, "byte")
    };
    match nearest {
        1 => format!("up to {most}"),
        _ if nearest == furthest => most,
        _ => format!("from {nearest} to {most}"),
    }
}
