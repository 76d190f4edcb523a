//! The way of every call through the tracer.

use clmux_dispatch::types::*;
use clmux_dispatch::{Slot, Table};

use crate::api::{Kind, Role, Shape};
use crate::call::{Before, Call, Spare, Word, handle};
use crate::device::Command;
use crate::generated::functions::FUNCTIONS;
use crate::objects::{Object, Origin, Released};
use crate::tracer::{Tracer, thread_number};
use crate::{line, lock, os, text};

/// Makes a call by way of `forward`, and records it.
///
/// # Safety
/// `forward` calls the function in `slot` of its table with the arguments `words`, which keep
/// the OpenCL contract as far as the driver relies on it.
#[inline]
pub(crate) unsafe fn traced<R: Word>(
    slot: Slot,
    words: &[u64],
    forward: impl FnOnce(&Table, &Spare) -> R,
) -> R {
    let tracer = Tracer::current();
    let (mut spare, mut before) = Default::default();
    if lock::is_interrupted() {
        return forward(tracer.driver.0, &spare);
    }
    let released = tracer.prepare(slot, words, &mut spare, &mut before);
    let start = os::now();
    let result = forward(tracer.next, &spare);
    let time = start..os::now();
    // SAFETY: the caller's promise.
    unsafe {
        tracer.record(&Call::new(slot, words, &spare, &before, result.word(), time), released)
    };
    result
}

impl Tracer {
    fn follows(&self, kind: Kind) -> bool {
        self.modes.name_everything() || matches!(kind, Kind::Kernel | Kind::Queue)
    }

    /// A release is booked beforehand: once it is made, another thread may get the same address.
    fn prepare(
        &self,
        slot: Slot,
        words: &[u64],
        spare: &mut Spare,
        before: &mut Before,
    ) -> Option<Released> {
        let _errno = os::SavedError::now();
        match FUNCTIONS[slot as usize].role {
            Role::Release { kind, object } if self.follows(kind) => {
                let released = self.objects.with(|objects| objects.release(kind, words[object]))?;
                before.released = Some(released.name());
                Some(released)
            }
            role @ Role::Command { kernel, .. } => {
                let is_wanted = self.modes.timeline || (self.modes.summary && kernel.is_some());
                spare.wants_event = is_wanted && self.device.is_timed(words[0]);
                if self.modes.name_everything() {
                    before.note_wait_list(role, words);
                }
                None
            }
            _ => None,
        }
    }

    /// # Safety
    /// `call` has just returned, so the objects that it accepted or made are alive.
    unsafe fn record(&self, call: &Call<'_>, released: Option<Released>) {
        let _errno = os::SavedError::now();
        if let Some(released) = released.filter(|_| call.failed) {
            self.objects.with(|objects| objects.restore(released));
        }
        self.summary.count(call);
        // SAFETY: the caller's promise.
        unsafe {
            self.follow_objects(call);
            if self.modes.calls || (self.modes.errors && call.failed) {
                let mut line = line::whole(self, call);
                self.add_build_logs(call, &mut line);
                self.output.write(&line);
            }
            if let Some(timeline) = &self.timeline {
                timeline.host_call(call, &line::arguments(self, call), &line::result(self, call));
            }
            if self.modes.time_the_device() {
                self.follow_commands(call);
            }
        }
    }

    /// # Safety
    /// As for `record`.
    unsafe fn follow_objects(&self, call: &Call<'_>) {
        let add = |kind, word| {
            if word != 0 && self.follows(kind) {
                // SAFETY: the call has just made this object.
                let object = unsafe { self.describe(call, kind, word) };
                self.objects.with(|objects| objects.add(kind, word, object));
            }
        };
        if let Some((kind, word)) = call.new_object() {
            add(kind, word);
        }
        match call.function.role {
            _ if call.failed => {}
            Role::Retain(kind) if self.follows(kind) => {
                // One that is not known was made out of sight, or has outlived its last release.
                if !self.objects.with(|objects| objects.retain(kind, call.words[0])) {
                    add(kind, call.words[0]);
                }
            }
            Role::Command { event, .. } => {
                add(Kind::Event, call.output(event).map_or(0, usize::word));
                if call.slot == Slot::clEnqueueSVMFree && call.argument("pfn_free_func") == Some(0)
                {
                    let freed = (0..call.words[1] as usize)
                        .map_while(|index| call.memory.item::<usize>(call.words[2], index));
                    self.objects.with(|objects| {
                        freed.for_each(|svm| _ = objects.release(Kind::Svm, svm.word()))
                    });
                }
            }
            Role::Other => {
                for (place, &(_, shape)) in call.function.params.iter().enumerate() {
                    match shape {
                        Shape::NewEvent => {
                            add(Kind::Event, call.output(place).map_or(0, usize::word))
                        }
                        Shape::NewHandles { kind, room, count } => {
                            call.new_handles(place, room, count).for_each(|word| add(kind, word));
                        }
                        _ => {}
                    }
                }
            }
            Role::Retain(_) | Role::Release { .. } => {}
        }
    }

    /// Learns now all that will be said of an object, so that no report needs a driver.
    ///
    /// # Safety
    /// `word` is a live object of this kind.
    unsafe fn describe(&self, call: &Call<'_>, kind: Kind, word: u64) -> Object {
        let (mut label, mut size) = (None, None);
        match kind {
            Kind::Kernel => {
                let given = call.argument("kernel_name").and_then(|name| call.memory.text(name));
                // SAFETY: the caller's promise.
                label = given.or_else(|| unsafe { self.driver.kernel_name(handle(word)) });
            }
            Kind::Mem | Kind::Svm if self.modes.leaks => {
                // SAFETY: the caller's promise; SVM always has the argument.
                size =
                    call.argument("size").or_else(|| unsafe { self.driver.mem_size(handle(word)) });
            }
            _ => {}
        }
        let is_owned = match kind {
            Kind::Platform => false,
            Kind::Device => {
                matches!(call.slot, Slot::clCreateSubDevices | Slot::clCreateSubDevicesEXT)
            }
            _ => true,
        };
        let origin = is_owned.then(|| Origin {
            function: call.function.name,
            thread: thread_number(),
            size,
        });
        Object::new(label.map(Into::into), origin)
    }

    /// # Safety
    /// As for `record`.
    unsafe fn add_build_logs(&self, call: &Call<'_>, line: &mut String) {
        let program = match (call.slot, call.status) {
            (
                Slot::clBuildProgram | Slot::clCompileProgram,
                CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE,
            ) => call.words[0],
            (Slot::clLinkProgram, CL_LINK_PROGRAM_FAILURE) => call.result,
            _ => return,
        };
        // The build's callback may have released it.
        if self.name_of(Kind::Program, program).is_none() {
            return;
        }
        // SAFETY: the program still holds it.
        for (device, log) in unsafe { self.driver.build_logs(handle(program)) } {
            text::push_block(line, &format!("build log for {}:", device.escape_debug()), &log);
        }
    }

    /// Watches a new command, and looks for finished ones wherever the program could learn of them.
    ///
    /// # Safety
    /// As for `record`.
    unsafe fn follow_commands(&self, call: &Call<'_>) {
        match (call.function.role, call.slot) {
            (Role::Command { event, blocking, kernel }, _) if !call.failed => {
                if call.is_watched() {
                    let kernel =
                        kernel.map(|kernel| self.name_of(Kind::Kernel, call.words[kernel]));
                    let shared = call.output(event).map(usize::word);
                    // SAFETY: the call has just made the event, for the program or else for us.
                    let command = unsafe { Command::hold(self.driver, call, shared, kernel) };
                    if let Some(command) = command {
                        self.watch(call.words[0], command);
                    }
                }
                if blocking.is_some_and(|blocking| call.words[blocking] != 0) {
                    self.collect();
                }
            }
            (_, Slot::clFinish) if !call.failed => {
                self.device.note_finish(call.words[0], call.time.start);
                self.collect();
            }
            (_, Slot::clWaitForEvents | Slot::clReleaseCommandQueue) => self.collect(),
            (_, Slot::clGetEventInfo) => self.glance(),
            _ => {}
        }
    }
}
