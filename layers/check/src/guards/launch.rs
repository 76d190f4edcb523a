//! The launches that may have damaged guard zones, and what is said of them.

use std::sync::Arc;

use clmux_check_rules::Rule;
use clmux_kit::text::counted;
use clmux_state::{KernelId, Shape};

use super::zones::{MARGIN, Reach};
use crate::model::{Launch, Tracked};
use crate::order::{Command, Stream};
use crate::report::{Caller, Finding};
use crate::spec::Plan;

/// So many unlike launches are named, of those that share a reading.
const MOST_SUSPECTS: usize = 4;

/// The damage before a buffer, and that after it.
pub(super) type Damage = [Option<Reach>; 2];

/// One launch, or several that are alike, with the buffers that it may damage.
#[derive(Clone)]
pub(super) struct Writer {
    /// Of the last.
    pub(super) command: Arc<Command>,
    pub(super) count: u64,
    pub(super) caller: Caller,
    /// The last.
    launch: Arc<Launch>,
    targets: Vec<Target>,
}

/// A guarded buffer that the kernel can write.
#[derive(Clone)]
struct Target {
    buffer: Tracked,
    /// The indices of the arguments that lead to it.
    arguments: Vec<usize>,
}

impl Writer {
    /// With the guard of each target. `None` if there is none.
    pub(super) fn of<G>(
        plan: &Plan,
        command: &Arc<Command>,
        guard_of: impl Fn(&Tracked) -> Option<G>,
        caller: impl FnOnce() -> Caller,
    ) -> Option<(Self, Vec<G>)> {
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
            } else if let Some(guard) = guard_of(buffer) {
                targets.push(Target { buffer: buffer.clone(), arguments: vec![index] });
                guards.push(guard);
            }
        }
        if guards.is_empty() {
            return None;
        }
        let (launch, command) = (launch.clone(), command.clone());
        Some((Self { command, count: 1, caller: caller(), launch, targets }, guards))
    }

    /// Whether a report would say the same of both.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Target, &Target)| {
            Arc::ptr_eq(&one.buffer, &other.buffer) && one.arguments == other.arguments
        };
        Arc::ptr_eq(&self.launch.kernel, &other.launch.kernel)
            && (self.caller, &self.launch.global_size, self.targets.len())
                == (other.caller, &other.launch.global_size, other.targets.len())
            && self.targets.iter().zip(&other.targets).all(is_same)
    }

    /// The same launch, as far as one of its targets goes.
    pub(super) fn on_target(&self, index: usize) -> Self {
        Self { targets: vec![self.targets[index].clone()], ..self.clone() }
    }

    /// `damage` has that of each target.
    pub(super) fn finding(&self, damage: &[Damage]) -> Option<Finding> {
        let signature = &self.launch.kernel.data.kernel()?.signature;
        let damaged = self.targets.iter().zip(damage).filter(|(_, damage)| **damage != [None; 2]);
        let mut clauses = Vec::new();
        for (target, &damage) in damaged.clone() {
            let arguments = target.arguments.iter().map(|&index| signature.argument(index));
            let arguments = Vec::from_iter(arguments).join(" or ");
            clauses.push(format!("{arguments} was written {}", place(&target.buffer, damage)));
        }
        if clauses.is_empty() {
            return None;
        }
        let mut finding = Finding::new(Rule::BufferOverflow, clauses.join("; "));
        let launches = match self.count {
            1 => "the launch".into(),
            count => format!("at least one of {count} launches in a row"),
        };
        let (kernel, size) = (&self.launch.kernel, &self.launch.global_size);
        finding.detail(format!("in {launches} of {kernel} with the global size {size:?}"));
        for (target, _) in damaged {
            finding.about(&target.buffer);
        }
        finding.of_kernel(KernelId::of(kernel));
        Some(finding)
    }
}

/// The launches that could write one buffer since its zones were last read.
pub(super) struct Suspects {
    /// Each has that buffer as its one target.
    named: Vec<Writer>,
    count: u64,
    /// The queue of the last.
    pub(super) stream: Stream,
}

impl Suspects {
    pub(super) fn with(earlier: Option<Self>, writer: Writer) -> Self {
        let (mut named, count) = earlier.map_or((Vec::new(), 0), |it| (it.named, it.count));
        let (count, stream) = (count + writer.count, writer.command.stamp.stream);
        if let Some(like) = named.iter_mut().find(|it| it.is_like(&writer)) {
            like.count += writer.count;
        } else if named.len() < MOST_SUSPECTS {
            named.push(writer);
        }
        Self { named, count, stream }
    }

    pub(super) fn finding(&self, damage: Damage) -> Option<(Caller, Finding)> {
        let first = self.named.first().filter(|_| damage != [None; 2])?;
        if first.count == self.count {
            return Some((first.caller, first.finding(&[damage])?));
        }
        let buffer = &first.targets[0].buffer;
        let message = format!("a kernel wrote {}", place(buffer, damage));
        let mut finding = Finding::new(Rule::BufferOverflow, message);
        finding.detail(format!(
            "in at least one of {} launches from this one on, too many in flight to tell apart",
            self.count
        ));
        for writer in &self.named {
            finding.note(format!("{} was launched", writer.launch.kernel), writer.caller.site);
        }
        finding.about(buffer);
        Some((first.caller, finding))
    }
}

/// `up to 4 bytes past the end of mem1, which has 64 bytes`
fn place(buffer: &Tracked, damage: Damage) -> String {
    let sides = damage.into_iter().zip(["before the start", "past the end"]);
    let sides = sides.filter_map(|(reach, side)| Some(format!("{} {side}", extent(reach?))));
    let size = counted(buffer.size.unwrap_or(0), "byte");
    format!("{} of {buffer}, which has {size}", Vec::from_iter(sides).join(" and "))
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
