//! The ways in which a program learns that commands have ended.

use clmux_kit::Function::*;
use clmux_kit::args::{GetEventInfo, SetMemObjectDestructorCallback};
use clmux_kit::cl::*;
use clmux_kit::{Call, Event, Kind, Outcome};

use crate::callbacks::Callbacks;
use crate::guards::Inspector;
use crate::inside::Inside;
use crate::model::Model;
use crate::order::{Clock, Command};
use crate::schedule::Schedule;
use crate::spec::RuleContext;

#[derive(Clone, Copy)]
pub(crate) struct Waits {
    pub(crate) schedule: &'static Schedule,
    pub(crate) inspector: &'static Inspector,
    pub(crate) inside: Option<&'static Inside>,
}

impl Waits {
    /// `command` is the call's own, and `awaited` is what a `clFinish` has waited for.
    pub(crate) fn after(
        self,
        cx: &RuleContext<'_>,
        outcome: &Outcome,
        command: Option<&Command>,
        awaited: Option<&Clock>,
    ) {
        let call = cx.call;
        let events = || cx.given.iter().filter(|given| given.kind == Kind::Event);
        let commands = || {
            events().map(|event| event.object.as_ref().and_then(|event| event.data.own.command()))
        };
        let has_waited = match call.function() {
            // A command has failed, and there is no telling which others went with it.
            _ if outcome.status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
                return self.note_ended(None);
            }
            _ if outcome.failed() => false,
            clFinish => {
                self.note_ended(awaited);
                true
            }
            clWaitForEvents => {
                commands()
                    .for_each(|command| self.note_ended(command.map(|command| &command.clock)));
                true
            }
            _ if let Some(args) = call.get::<GetEventInfo<'_>>()
                && args.param_name == CL_EVENT_COMMAND_EXECUTION_STATUS =>
            {
                let status = args.param_value.take(size_of::<cl_int>()).value();
                status.inspect(|&status| {
                    commands().for_each(|command| self.note_status(command.map(|it| &**it), status))
                });
                false
            }
            clGetEventProfilingInfo => {
                commands()
                    .for_each(|command| self.note_ended(command.map(|command| &command.clock)));
                false
            }
            // It tells the program that the commands on that memory have ended. Destructors run in
            // reverse order, so this one comes before the program's.
            _ if let Some(args) = call.get::<SetMemObjectDestructorCallback>() => {
                _ = call.driver().on_destroy(args.memobj, move || self.note_ended(None));
                false
            }
            clMemBlockingFreeINTEL => {
                self.note_ended(None);
                false
            }
            _ if call.is_blocking() || command.is_some_and(|it| it.runs_in_caller) => {
                self.note_ended(command.map(|command| &command.clock));
                true
            }
            _ => false,
        };
        self.inspector.settle(has_waited);
        if let Some(inside) = self.inside.filter(|_| has_waited || events().next().is_some()) {
            inside.settle(has_waited);
        }
    }

    /// Has the layer learn of an event's status just before the program's callback does.
    pub(crate) fn relay_callback(
        self,
        call: &Call,
        model: &Model,
        callbacks: &'static Callbacks,
    ) -> Option<Outcome> {
        let command =
            model.get(call.first::<Event>()?).and_then(|event| event.data.own.command().cloned());
        Some(call.forward_with_relay(move |callback| {
            self.note_status(command.as_deref(), callback.status());
            callbacks.enter();
            callback.run();
            callbacks.leave();
        }))
    }

    fn note_status(self, command: Option<&Command>, status: cl_int) {
        match status {
            CL_COMPLETE => self.note_ended(command.map(|command| &command.clock)),
            CL_RUNNING => self
                .note_ended(command.map(|command| command.clock.without(command.stamp)).as_ref()),
            ..0 => self.note_ended(None),
            _ => {}
        }
    }

    /// With `None`, it is not known which.
    fn note_ended(self, clock: Option<&Clock>) {
        self.schedule.note_ended(clock);
        clock.inspect(|clock| self.inspector.note_ended(clock));
    }
}
