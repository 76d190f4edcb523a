//! Keeping the state in step with the program's calls.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::Function::{self, *};
use clmux_kit::args::{Args, SetKernelArg};
use clmux_kit::cl::*;
use clmux_kit::{Array, Call, Facts, Kind, Objects, Outcome, Param, Setup};

use crate::kernel::{Passing, Value};
use crate::known::{Known, Role, Tracked};
use crate::memory::{Memory, Shape};
use crate::program::{Build, Program};
use crate::table::{State, Wanted};

const BUILDS: [Function; 2] = [clBuildProgram, clCompileProgram];

/// The queries whose answers are objects that the program need not hold a reference to.
const LENDING_QUERIES: [u32; 15] = [
    CL_DEVICE_PARENT_DEVICE,
    CL_QUEUE_CONTEXT,
    CL_QUEUE_DEVICE,
    CL_QUEUE_DEVICE_DEFAULT,
    CL_MEM_CONTEXT,
    CL_MEM_ASSOCIATED_MEMOBJECT,
    CL_IMAGE_BUFFER,
    CL_SAMPLER_CONTEXT,
    CL_PROGRAM_CONTEXT,
    CL_PROGRAM_DEVICES,
    CL_KERNEL_CONTEXT,
    CL_KERNEL_PROGRAM,
    CL_EVENT_CONTEXT,
    CL_EVENT_COMMAND_QUEUE,
    CL_COMMAND_BUFFER_QUEUES_KHR,
];

/// The note that a build leaves for its end.
struct Building<T>(Tracked<T>, Arc<Build>);

impl<T: 'static> State<T> {
    /// It hooks the calls that it needs, which the tool's hooks then get too.
    pub fn new(setup: &mut Setup, wanted: Wanted) -> Self {
        if (wanted.described)(Kind::Program) {
            setup.before(BUILDS);
        }
        if (wanted.described)(Kind::Queue) {
            setup.after([clSetCommandQueueProperty]);
        }
        if (wanted.described)(Kind::Kernel) {
            setup.after(Function::all().filter(|&function| sets_argument(function)));
        }
        if wanted.loans {
            setup.after(Function::all().filter(|function| function.name().starts_with("clGet")));
        }
        let (svm, has_other_allocations) = Default::default();
        Self { objects: Objects::new(setup, wanted.follow), wanted, svm, has_other_allocations }
    }

    /// For a call that is going to the driver.
    #[inline]
    pub fn before(&self, call: &Call) {
        self.objects.before(call);
        if BUILDS.contains(&call.function()) {
            self.begin_build(call);
        }
    }

    /// Books a call that has ended, and gives the objects that it made, retained or released. `own`
    /// makes the tool's part of each new one, which has that [`Memory`] if it is described.
    #[inline]
    pub fn after(
        &self,
        call: &Call,
        outcome: &Outcome,
        mut own: impl FnMut(&Facts, Option<&Memory>) -> T,
    ) -> Vec<Tracked<T>> {
        let changed = self.objects.after(call, outcome, |facts| {
            let role = self.describe(call, facts).unwrap_or(Role::Other);
            let own =
                own(facts, if let Role::Memory(memory) = &role { Some(memory) } else { None });
            Known::new(role, own)
        });
        for object in &changed {
            self.follow(call, object);
        }
        let function = call.function();
        if BUILDS.contains(&function) {
            if let Some(Building::<T>(object, build)) = call.take_note()
                && let Some(program) = object.data.program()
            {
                program.end(&build, outcome);
            }
        } else if !function.is_command() && !outcome.failed() {
            self.note_change(call, outcome);
        }
        changed
    }

    /// Has the build in `call` followed though its program was made out of sight, as before a `fork`.
    /// It comes before [`Self::before`], in a tool that does not judge the program's handles.
    pub fn meet_program(&self, call: &Call, own: T) {
        if BUILDS.contains(&call.function())
            && let Some(handle) = call.first::<clmux_kit::Program>()
            && self.get_even_if_released(handle).is_none()
        {
            let role = Role::Program(Program::new(None).into());
            self.objects.remember(call, handle, |_| Known::new(role, own));
        }
    }

    fn begin_build(&self, call: &Call) {
        if let Some(object) =
            call.first::<clmux_kit::Program>().and_then(|it| self.get_even_if_released(it))
            && let Some(program) = object.data.program()
            && let Some(build) = Build::of(call).map(Arc::new)
        {
            program.begin(build.clone());
            call.leave_note(Building(object, build));
        }
    }

    fn follow(&self, call: &Call, object: &Tracked<T>) {
        let is_shared = object.data.memory().is_some_and(|it| matches!(it.shape, Shape::Svm));
        match (&object.data.role, object.references()) {
            (_, 0) if is_shared => {
                let (mut svm, address) = (self.svm.lock(), object.handle.address());
                // Another thread may have got the address since.
                if svm.get(&address).is_some_and(|live| live.references() == 0) {
                    svm.remove(&address);
                }
            }
            _ if is_shared => _ = self.svm.lock().insert(object.handle.address(), object.clone()),
            (Role::Program(_), 0) => forget_unused_source(object),
            (Role::Kernel(_), _) if object.function == call.function() => {
                if let Some(program) = object.parent.as_ref().and_then(|it| it.data.program()) {
                    program.kernels.fetch_add(1, Relaxed);
                }
            }
            (Role::Kernel(kernel), 0) if kernel.is_counted.swap(false, Relaxed) => {
                if let Some(parent) = &object.parent
                    && let Some(program) = parent.data.program()
                {
                    program.kernels.fetch_sub(1, Relaxed);
                    forget_unused_source(parent);
                }
            }
            (_, 1..) if object.kind == Kind::Svm => self.has_other_allocations.store(true, Relaxed),
            _ => {}
        }
    }

    /// For a call that has succeeded, and is no command.
    fn note_change(&self, call: &Call, outcome: &Outcome) {
        let function = call.function();
        if function == clSetCommandQueueProperty {
            if let Args::SetCommandQueueProperty(args) = call.args()
                && let Some(object) = self.get(args.command_queue)
                && let Some(queue) = object.data.queue()
            {
                queue.switch(args.properties, args.enable != CL_FALSE);
            }
        } else if (self.wanted.described)(Kind::Kernel) && sets_argument(function) {
            self.note_argument(call);
        } else if self.wanted.loans
            && call
                .number(Param::param_name)
                .is_some_and(|it| LENDING_QUERIES.contains(&(it as u32)))
        {
            self.note_loans(call, outcome);
        }
    }

    fn note_argument(&self, call: &Call) {
        let object = call.first::<clmux_kit::Kernel>().and_then(|kernel| self.get(kernel));
        let Some(kernel) = object.as_ref().and_then(|object| object.data.kernel()) else { return };
        let Some(index) = call.number(Param::arg_index).map(|index| index as usize) else { return };
        let value = match call.args() {
            Args::SetKernelArg(args) => self.value_of(args, kernel.signature.passing(index)),
            Args::SetKernelArgSVMPointer(args) => match self.svm_at(args.arg_value.address()) {
                Some((allocation, _)) => Value::Object(allocation),
                None => Value::Other,
            },
            _ => Value::Other,
        };
        kernel.set(index, value);
    }

    /// Without a declaration, only the handle of a known memory object is told from other bytes.
    fn value_of(&self, args: SetKernelArg<'_>, passing: Option<Passing>) -> Value<Tracked<T>> {
        let kind = match passing {
            Some(Passing::Local) if args.arg_value.is_null() => {
                return Value::Local(args.arg_size as u64);
            }
            _ if args.arg_value.is_null() => return Value::Other,
            Some(Passing::Value { .. } | Passing::Local) => None,
            Some(Passing::Sampler) => Some(Kind::Sampler),
            _ => Some(Kind::Mem),
        };
        if let Some(kind) = kind
            && let Some(object) =
                args.arg_value.handle().and_then(|handle| self.of_kind(kind, handle))
        {
            return Value::Object(object);
        }
        args.arg_value.to_vec().map_or(Value::Other, |bytes| Value::Bytes(bytes.into()))
    }

    fn note_loans(&self, call: &Call, outcome: &Outcome) {
        let answer = call.value(Param::param_value, Some(outcome));
        let Some(clmux_kit::Value::Out(Array::Bytes(answer))) = answer else { return };
        for &bytes in answer.to_vec().unwrap_or_default().as_chunks().0 {
            let address = usize::from_ne_bytes(bytes);
            if let Some(object) =
                self.objects.at(address).or_else(|| self.objects.released(address))
            {
                object.data.lend();
            }
        }
    }
}

fn sets_argument(function: Function) -> bool {
    function.name().starts_with("clSetKernelArg")
}

/// Released objects are remembered, and a source may be large.
fn forget_unused_source<T>(object: &Tracked<T>) {
    if let Some(program) = object.data.program()
        && object.references() == 0
        && program.kernels() == 0
    {
        program.forget_source();
    }
}
