//! Launching a kernel's twin in its stead.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clmux_check_protocol::Reason;
use clmux_check_protocol::log::{self, Extent};
use clmux_kit::cl::*;
use clmux_kit::{Call, Event, Outcome, Twin};
use clmux_state::{Limits, Shape, Value};

use super::findings::Launched;
use super::kernels::{AMBIGUOUS, Twins, WATCHED_LAUNCHES};
use super::logs::{Logs, Ticket};
use crate::guards::launch_with;
use crate::model::{Launch, Model, Tracked};
use crate::order::Command;
use crate::report::Caller;

/// What a twin needs beyond the local memory of the program's kernel, with room for alignment.
const EXTRA_LOCAL_MEMORY: u64 = 256;
/// The shadow of more would take too long to make.
const MOST_WATCHED_BYTES: u64 = 1 << 18;
/// PoCL keeps a work-item's state at each barrier on the stack of one thread, which has 8 MiB.
const KEPT_AT_BARRIER: u64 = 128;
const MOST_STACK: u64 = 2 << 20;
/// For another thread's launch of the same kernel, which a driver may run within the call.
const PATIENCE: Duration = Duration::from_secs(1);

/// A launch that is to be checked inside.
pub(crate) struct Prepared {
    twins: Arc<Twins>,
    pub(super) queue: Tracked,
    pub(super) command: Arc<Command>,
    /// `None` for a kernel that has nothing to check.
    pub(super) ticket: Option<Ticket>,
    words: Vec<u64>,
    /// So many bytes of local memory, if it is to watch groups.
    watched: Option<usize>,
    is_exact: bool,
    /// The forms that the driver would not launch.
    refused: Vec<usize>,
    /// Whether it has watched groups, or why the program's own kernel has run after all.
    pub(super) result: Result<bool, Reason>,
}

/// A launch that the program is making.
pub(super) struct Request<'a> {
    pub(super) call: &'a Call,
    pub(super) queue: &'a Tracked,
    pub(super) launch: &'a Arc<Launch>,
    pub(super) command: &'a Arc<Command>,
}

impl Prepared {
    pub(super) fn new(
        request: &Request<'_>,
        twins: Arc<Twins>,
        model: &Model,
        logs: &Logs,
    ) -> Result<Self, Reason> {
        let Request { call, queue, launch, command } = *request;
        let device = &queue.data.queue().ok_or(Reason::Refused)?.device;
        let own = launch.kernel.data.kernel().ok_or(Reason::Refused)?;
        if twins.is_behind.load(Relaxed) {
            return Err(Reason::Argument);
        }
        let local_memory = local_memory(launch, device);
        let can_run =
            |form: usize| twins.forms[form].is_some() && fits(launch, device, &twins, form);
        if twins.forms[0].is_some() && !can_run(0)
            || local_memory + EXTRA_LOCAL_MEMORY > device.local_memory
        {
            return Err(Reason::Refused);
        }
        let number = twins.used().launches.fetch_add(1, Relaxed) + 1;
        let watched = (number <= WATCHED_LAUNCHES && can_run(1))
            .then_some((local_memory + EXTRA_LOCAL_MEMORY).min(MOST_WATCHED_BYTES) as usize);

        let pointers = &twins.kernel().pointers;
        let extents = Vec::from_iter(
            pointers.iter().map(|&(index, _)| extent(launch, &twins, index as usize)),
        );
        let is_alone = extents.iter().all(Option::is_some)
            && !(model.has_allocations() || own.has_exec_info());
        let table = &twins.checked.recipe.rewritten.table;
        let is_exact = table.is_exact && (is_alone || !table.searches);
        let (mut ticket, mut words) = (None, Vec::new());
        if twins.forms[0].is_some() {
            let (recipe, kernel, launch) =
                (twins.checked.recipe.clone(), twins.index, launch.clone());
            let launched = Launched {
                recipe,
                kernel,
                launch,
                extents: extents.clone(),
                caller: Caller::of(call),
                number,
            };
            let taken = logs.take_ticket(call, queue, launched)?;
            words = log::launch_words(
                taken.serial,
                watched.unwrap_or(0),
                is_alone,
                extents.into_iter(),
            );
            ticket = Some(taken);
        }
        let (queue, command) = (queue.clone(), command.clone());
        let (refused, result) = (Vec::new(), Ok(false));
        Ok(Self { twins, queue, command, ticket, words, watched, is_exact, refused, result })
    }

    /// Launches a twin, which also waits for `events`. `None` if the program's own kernel is to run.
    pub(crate) fn forward(&mut self, call: &Call, events: &[Event]) -> Option<Outcome> {
        self.ticket.as_ref()?;
        self.result = Err(Reason::Refused);
        let twins = self.twins.clone();
        let _turn = twins.turn.try_lock_for(PATIENCE)?;
        let forms: &[usize] = if self.watched.is_some() { &[1, 0] } else { &[0] };
        for &form in forms {
            if let Some(twin) = &twins.forms[form]
                && let Some(outcome) = self.launch(call, twin, form == 1, events)
                && !outcome.failed()
            {
                self.result = Ok(form == 1);
                return Some(outcome);
            }
            self.refused.push(form);
        }
        None
    }

    /// Whether guard zones could show nothing more.
    pub(crate) fn is_exact(&self) -> bool {
        self.is_exact && self.result.is_ok()
    }

    /// For a launch that the driver has taken, so that the fault lay with the forms that it refused.
    pub(super) fn note_refusals(&self) {
        for &form in &self.refused {
            self.twins.used().forms[form].is_refused.store(true, Relaxed);
        }
    }

    fn launch(&self, call: &Call, twin: &Twin, watches: bool, events: &[Event]) -> Option<Outcome> {
        let first = self.twins.kernel().parameters;
        twin.set_buffer(first, *self.ticket.as_ref()?.log.buffer).ok()?;
        twin.set_numbers(first + 1, &self.words).ok()?;
        let mut _shadow = None;
        if let Some(bytes) = self.watched.filter(|_| watches) {
            let (context, zeros) =
                (self.queue.parent.as_ref()?.handle.cast(), vec![0; log::shadow_size(bytes)]);
            let shadow = call.driver().buffer_with(context, CL_MEM_READ_WRITE, &zeros).ok()?;
            twin.set_buffer(first + 2, *shadow).ok()?;
            _shadow = Some(shadow);
        }
        launch_with(call, Some(twin.kernel()), events)
    }
}

fn local_memory(launch: &Launch, device: &Limits) -> u64 {
    let own =
        launch.kernel.data.kernel().and_then(|kernel| kernel.signature.groups_on(device.device));
    let sizes = launch
        .arguments
        .iter()
        .map(|value| if let Value::Local(size) = value { size + 4 } else { 0 });
    own.map_or(0, |own| own.local_memory) + sizes.sum::<u64>()
}

/// Whether this form can run in the work-groups that the program's kernel would.
fn fits(launch: &Launch, device: &Limits, twins: &Twins, form: usize) -> bool {
    let own =
        launch.kernel.data.kernel().and_then(|kernel| kernel.signature.groups_on(device.device));
    let (own, form) = (own.map_or(0, |own| own.most_items), &twins.used().forms[form]);
    let items =
        launch.local_size.as_ref().map_or(own, |sizes| sizes.iter().product::<usize>() as u64);
    let kept = match u64::from(twins.kernel().barriers) {
        0 => 0,
        barriers => KEPT_AT_BARRIER * (barriers + 2),
    };
    let most = launch.global_size.iter().fold(1_u64, |all, &size| all.saturating_mul(size as u64));
    if device.quirks.needs_plain_loops && items.min(most).saturating_mul(kept) > MOST_STACK {
        return false;
    }
    // NVIDIA's driver runs larger groups than it states.
    items.min(own) <= form.most_items && !form.is_refused.load(Relaxed)
}

fn extent(launch: &Launch, twins: &Twins, index: usize) -> Option<Extent> {
    let is_described =
        || launch.kernel.data.kernel().is_some_and(|it| it.signature.passing(index).is_some());
    let (before, size) = match launch.arguments.get(index)? {
        Value::Local(size) => (0, *size),
        Value::Object(object) => match object.data.memory()? {
            memory if matches!(memory.shape, Shape::Image(_)) => return None,
            memory => (twins.offsets[index].load(Relaxed), memory.size),
        },
        Value::Bytes(handle) if handle.iter().all(|&byte| byte == 0) => (0, 0),
        Value::Other if is_described() => (0, 0),
        _ => return None,
    };
    (before != AMBIGUOUS).then_some(Extent { before, size })
}
