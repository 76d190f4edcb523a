//! Keeping the state in step with the program's calls.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::Function::{self, *};
use clmux_kit::args::{Args, SetKernelArg};
use clmux_kit::cl::*;
use clmux_kit::{Call, CommandBuffer, Facts, Kind, Objects, Outcome, Param, Setup};

use crate::kinds::command_buffer::changes_command_buffer;
use crate::kinds::kernel::{Passing, Value};
use crate::kinds::memory::{Memory, Shape};
use crate::kinds::program::{Build, Program};
use crate::known::{Known, Role, Tracked};
use crate::loans::{SVM_FREES, is_query};
use crate::table::{State, Wanted};

const BUILDS: [Function; 2] = [clBuildProgram, clCompileProgram];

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
            setup.after(Function::all().filter(|&it| sets_argument(it) || sets_exec_info(it)));
        }
        if (wanted.described)(Kind::CommandBuffer) {
            setup.after(Function::all().filter(|&it| changes_command_buffer(it)));
        }
        if wanted.loans {
            setup.before(SVM_FREES);
            setup.after(Function::all().filter(|&it| is_query(it)));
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
        } else if self.wanted.loans && SVM_FREES.contains(&call.function()) {
            self.lend_to_free_function(call);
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
        } else if !outcome.failed()
            && (!function.is_command() || function == clEnqueueCommandBufferKHR)
        {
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
            (_, 0) if is_shared => self.forget_allocation(object),
            _ if is_shared => self.add_allocation(object),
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

    /// For a call that has succeeded.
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
        } else if (self.wanted.described)(Kind::Kernel) && sets_exec_info(function) {
            if let Some(object) = call.first::<clmux_kit::Kernel>().and_then(|it| self.get(it))
                && let Some(kernel) = object.data.kernel()
            {
                kernel.has_exec_info.store(true, Relaxed);
            }
        } else if changes_command_buffer(function) {
            if let Some(object) = call.first::<CommandBuffer>().and_then(|it| self.get(it))
                && let Some(buffer) = object.data.command_buffer()
            {
                buffer.note(call, outcome);
            }
        } else if self.wanted.loans && is_query(function) {
            self.lend_answer(call, outcome);
        }
    }

    fn note_argument(&self, call: &Call) {
        let object = call.first::<clmux_kit::Kernel>().and_then(|kernel| self.get(kernel));
        let Some(kernel) = object.as_ref().and_then(|object| object.data.kernel()) else { return };
        let Some(index) = call.number(Param::arg_index).map(|index| index as usize) else { return };
        let value = match call.args() {
            Args::SetKernelArg(args) => self.value_of(args, kernel.signature.passing(index)),
            _ if call.number(Param::arg_value) == Some(0) => Value::Other,
            Args::SetKernelArgSVMPointer(args) => match self.svm_at(args.arg_value.address()) {
                Some((allocation, _)) => Value::Object(allocation),
                None => Value::Pointer,
            },
            _ => Value::Pointer,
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
}

fn sets_argument(function: Function) -> bool {
    function.name().starts_with("clSetKernelArg")
}

fn sets_exec_info(function: Function) -> bool {
    matches!(function, clSetKernelExecInfo | clSetKernelExecInfoARM)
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
