//! Choosing the commands to time, and taking hold of their events.

use std::cell::Cell;

use clmux_kit::{Call, Kernel, Outcome};
use clmux_state::{Likeness, Unfinished};

use super::command::{Command, bytes_moved, category_and_name};
use super::timer::Timer;
use crate::records::layout::Category;
use crate::records::{Choice, Group, State, Tally};

/// A command that has begun to be timed.
#[derive(Clone, Copy)]
pub(crate) struct Watched {
    pub(crate) number: u64,
    pub(crate) tally: &'static Tally,
    pub(crate) bytes: Option<u64>,
}

/// The note of a launch that is to be timed.
struct Chosen(&'static Tally, Choice);

thread_local! {
    /// The tally of this thread's latest launch, if that is not timed. A note would cost too much.
    static SKIPPED: Cell<Option<&'static Tally>> = const { Cell::new(None) };
}

impl Timer {
    /// For a launch that is listed as unfinished. It gives `None` if its queue is not timed.
    #[inline(never)]
    pub(crate) fn before_launch(
        &'static self,
        call: &Call,
        launch: &Likeness,
    ) -> Option<&'static Tally> {
        SKIPPED.set(None);
        let device = self.queues.lock().device_if_timed(call.first()?)?;
        let Likeness { name, source, global_size, local_size, .. } = *launch;
        let (category, site) = (Category::Kernel, Some(call.site()));
        let group = Group { category, name, site, source, device, global_size, local_size };
        let tally = self.tallies.of(&group, self.driver);
        // The timeline shows each command.
        let choice = if self.timeline.is_some() { Choice::Time } else { tally.choose() };
        if choice == Choice::Skip {
            tally.row.skipped.add(1_u64);
            SKIPPED.set(Some(tally));
        } else {
            call.request_event();
            call.leave_note(Chosen(tally, choice));
        }
        Some(tally)
    }

    /// Starts to time the command that a call has enqueued.
    #[inline]
    pub(crate) fn watch(
        &'static self,
        call: &Call,
        outcome: &Outcome,
        state: &State,
    ) -> Option<Watched> {
        let launch = Unfinished::ticket_of(call);
        if launch.is_some()
            && outcome.failed()
            && let Some(tally) = SKIPPED.take()
        {
            tally.row.skipped.subtract(1);
        }
        outcome.event().filter(|_| call.function().is_command())?;
        let queue = self.queue_of(call).filter(|&queue| self.queues.lock().is_timed(queue))?;
        let Chosen(tally, choice) = match launch {
            Some(_) => call.take_note()?,
            None => Chosen(self.tally_of(call, state), Choice::Time),
        };
        let bytes =
            (tally.category == Category::Transfer).then(|| bytes_moved(call, state)).flatten();
        let command = Command {
            event: call.keep_event(outcome)?,
            queue,
            function: call.function(),
            tally,
            is_sample: choice == Choice::Sample,
            bytes,
            enqueued: call.time(),
            launch,
        };
        self.records.totals.untimed.add(1_u64);
        let number = self.backlog.lock().push(command);
        self.poller.wake();
        Some(Watched { number, tally, bytes })
    }

    /// For any command but a listed launch.
    fn tally_of(&'static self, call: &Call, state: &State) -> &'static Tally {
        let group = match call.first::<Kernel>() {
            Some(kernel) => {
                let label = state.get(kernel).and_then(|kernel| kernel.label.clone());
                Group::named(
                    Category::Kernel,
                    self.records.label(label.as_deref().unwrap_or("(unnamed)")),
                )
            }
            None => {
                let (category, name) = category_and_name(call.function());
                Group::named(category, self.records.label(name))
            }
        };
        self.tallies
            .of(&Group { site: self.takes_sites.then(|| call.site()), ..group }, self.driver)
    }
}
