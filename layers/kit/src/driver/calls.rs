//! Calling the driver.

use std::ops::Deref;

use clmux_dispatch::types::*;

use super::beneath::Target;
use super::outcome::{Outcome, Spare};
use super::thread::Thread;
use crate::api::kind::Kind;
use crate::api::signature::Words;
use crate::generated::args::{
    CreateBuffer, CreateKernelsInProgram, CreateProgramWithSource, EnqueueReadBuffer,
    EnqueueWriteBuffer, SetEventCallback, SetKernelArg, SetMemObjectDestructorCallback,
};
use crate::generated::functions::Function;
use crate::values::arguments::{Arguments, Packed, SafeArguments};
use crate::values::handle::{Context, Event, Kernel, Mem, Program, Queue, Typed};
use crate::values::plain::Plain;
use crate::values::pointer::{Address, Callback, In, Out};

/// The way to the layers beneath and to the drivers. The program and this layer's hooks see none
/// of these calls.
///
/// ```
/// # use clmux_kit::args::Finish;
/// # use clmux_kit::{Context, Driver, Queue, cl::*};
/// fn round_trip(driver: Driver, queue: Queue) -> Result<[u32; 2], cl_int> {
///     let context: Context = driver.info(queue, CL_QUEUE_CONTEXT)?;
///     let (buffer, mut numbers) = (driver.buffer(context, CL_MEM_READ_WRITE, 8)?, [0; 2]);
///     driver.write_buffer(queue, *buffer, 0, &[1_u32, 2])?;
///     driver.read_buffer(queue, *buffer, 0, &mut numbers)?;
///     driver.call(Finish { command_queue: queue }).result()?;
///     Ok(numbers)
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Driver(());

impl Driver {
    /// # Safety
    /// The table beneath has been set.
    pub(crate) unsafe fn new() -> Self {
        Self(())
    }

    /// Makes a call. One of an extension function that has no slot gives `CL_INVALID_OPERATION`.
    /// It panics if the arguments fail the checks of [`SafeArguments`].
    pub fn call<'a, A: SafeArguments<'a>>(self, arguments: A) -> Outcome {
        // SAFETY: such arguments keep the contract once they are checked.
        unsafe { self.call_with(A::FUNCTION, Packed::checked_words_of(arguments, None)) }
    }

    /// As [`Self::call`], for any function. Only the counts of arrays are checked.
    ///
    /// # Safety
    /// The arguments keep the specification's contract. The memory at each [`Address`] is as long
    /// as the call says, and is left to the driver until it has done with it. A reference that is
    /// released is the layer's own.
    pub unsafe fn call_unchecked<'a, A: Arguments<'a>>(self, arguments: A) -> Outcome {
        // SAFETY: the caller answers for the arguments.
        unsafe { self.call_with(A::FUNCTION, Packed::words_of(arguments)) }
    }

    /// As [`Self::call`] for a function that returns a `T`, which the layer then owns.
    pub fn create<'a, T: Typed, A: SafeArguments<'a>>(
        self,
        arguments: A,
    ) -> Result<Retained<T>, cl_int> {
        const {
            let gives = A::FUNCTION.description().gives.kind();
            assert!(
                matches!(gives, Some(kind) if kind as u8 == T::KIND as u8),
                "it makes no such object"
            );
        }
        self.call(arguments).object().map(|object| Retained(self, object))
    }

    /// As [`Self::call`] for a command, whose event the layer then owns. Leave `event` NULL: it is
    /// not written.
    pub fn enqueue<'a, A: SafeArguments<'a>>(
        self,
        arguments: A,
    ) -> Result<Retained<Event>, cl_int> {
        let place = const { A::FUNCTION.description().event.expect("it is no command") };
        let (mut words, mut event) = (Packed::checked_words_of(arguments, None), Event::NULL);
        words[place] = (&raw mut event).expose_provenance() as u64;
        // SAFETY: as in `call`, and the place for the event outlives the call.
        unsafe { self.call_with(A::FUNCTION, words) }.result().map(|()| Retained(self, event))
    }

    /// # Safety
    /// `words` keep the contract of `function`.
    pub(crate) unsafe fn call_with(self, function: Function, words: Words) -> Outcome {
        let Some(target) = Target::beneath(function) else {
            return Outcome::status(CL_INVALID_OPERATION);
        };
        // SAFETY: a `Driver` exists only once the layer is initialised.
        Thread::current().in_driver(|| unsafe { Spare::default().invoke(target, words) })
    }

    /// Takes a reference of the layer's own to an object that is alive.
    pub fn retain<T: Typed>(self, object: T) -> Result<Retained<T>, cl_int> {
        self.count(object, true).map(|()| Retained(self, object))
    }

    /// Takes over a reference that the layer has, as to an object that it has just made.
    ///
    /// # Safety
    /// The reference is the layer's own, and nothing else will release it.
    pub unsafe fn adopt<T: Typed>(self, object: T) -> Retained<T> {
        Retained(self, object)
    }

    #[inline]
    fn count<T: Typed>(self, object: T, is_retain: bool) -> Result<(), cl_int> {
        use Function::*;
        let [retain, release] = match T::KIND {
            Kind::Device => [clRetainDevice, clReleaseDevice],
            Kind::Context => [clRetainContext, clReleaseContext],
            Kind::Queue => [clRetainCommandQueue, clReleaseCommandQueue],
            Kind::Mem => [clRetainMemObject, clReleaseMemObject],
            Kind::Sampler => [clRetainSampler, clReleaseSampler],
            Kind::Program => [clRetainProgram, clReleaseProgram],
            Kind::Kernel => [clRetainKernel, clReleaseKernel],
            Kind::Event => [clRetainEvent, clReleaseEvent],
            _ => return Err(CL_INVALID_OPERATION),
        };
        let mut words = Words::default();
        words[0] = object.into().address() as u64;
        // SAFETY: these functions take the one handle.
        unsafe { self.call_with(if is_retain { retain } else { release }, words) }.result()
    }

    /// Makes a buffer with no memory of the host's.
    pub fn buffer(
        self,
        context: Context,
        flags: cl_mem_flags,
        size: usize,
    ) -> Result<Retained<Mem>, cl_int> {
        // SAFETY: there is no pointer.
        unsafe {
            self.create_unchecked(CreateBuffer { context, flags, size, host_ptr: Address::NULL })
        }
    }

    /// # Safety
    /// As for [`Self::call_unchecked`].
    pub(super) unsafe fn create_unchecked<'a, T: Typed>(
        self,
        arguments: impl Arguments<'a>,
    ) -> Result<Retained<T>, cl_int> {
        // SAFETY: the caller answers for the arguments.
        unsafe { self.call_unchecked(arguments) }.object().map(|object| Retained(self, object))
    }

    /// Makes a buffer that holds a copy of `contents`. Of `flags`, `CL_MEM_USE_HOST_PTR` is left out.
    pub fn buffer_with(
        self,
        context: Context,
        flags: cl_mem_flags,
        contents: &[u8],
    ) -> Result<Retained<Mem>, cl_int> {
        let flags = flags & !CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
        let host_ptr = Address(contents.as_ptr().expose_provenance());
        // SAFETY: the driver copies that many bytes during the call.
        unsafe {
            self.create_unchecked(CreateBuffer { context, flags, size: contents.len(), host_ptr })
        }
    }

    /// Makes a program of `source`, and does not build it.
    pub fn program_from(
        self,
        context: Context,
        source: &[u8],
    ) -> Result<Retained<Program>, cl_int> {
        let source = [source, b"\0"].concat();
        let piece = Address(source.as_ptr().expose_provenance());
        let (strings, lengths) = (In::from(&piece), In::NULL);
        // SAFETY: the one piece ends with a NUL.
        unsafe {
            self.create_unchecked(CreateProgramWithSource { context, count: 1, strings, lengths })
        }
    }

    /// Sets a kernel's argument to `arg_size` bytes of zeros, which are no handle and no address.
    pub fn clear_argument(
        self,
        kernel: Kernel,
        arg_index: u32,
        arg_size: usize,
    ) -> Result<(), cl_int> {
        let zeros = vec![0; arg_size];
        let arg_value = zeros[..].into();
        // SAFETY: whatever the argument's type, zeros lead the driver nowhere.
        unsafe { self.call_unchecked(SetKernelArg { kernel, arg_index, arg_size, arg_value }) }
            .result()
    }

    /// Sets a kernel's argument to NULL, which only a pointer takes.
    pub fn null_argument(self, kernel: Kernel, arg_index: u32) -> Result<(), cl_int> {
        let (arg_size, arg_value) = (size_of::<Mem>(), In::NULL);
        // SAFETY: there is no value that the driver could follow.
        unsafe { self.call_unchecked(SetKernelArg { kernel, arg_index, arg_size, arg_value }) }
            .result()
    }

    /// Makes each kernel of a program that has been built.
    pub fn kernels_in(self, program: Program) -> Result<Vec<Retained<Kernel>>, cl_int> {
        let make = |kernels: Out<'_, Kernel>, count: &mut u32| {
            let (num_kernels, num_kernels_ret) = (kernels.len() as u32, count.into());
            self.call(CreateKernelsInProgram { program, num_kernels, kernels, num_kernels_ret })
        };
        let mut count = 0;
        make(Out::NULL, &mut count).result()?;
        let mut kernels = vec![Kernel::NULL; count as usize];
        if !kernels.is_empty() {
            make(kernels.as_mut_slice().into(), &mut count).result()?;
        }
        Ok(kernels.into_iter().take(count as usize).map(|kernel| Retained(self, kernel)).collect())
    }

    /// Reads from a buffer, and waits for that.
    pub fn read_buffer<T: Plain>(
        self,
        queue: Queue,
        buffer: Mem,
        offset: usize,
        into: &mut [T],
    ) -> Result<(), cl_int> {
        let read = EnqueueReadBuffer {
            command_queue: queue,
            buffer,
            blocking_read: CL_TRUE,
            offset,
            size: size_of_val(into),
            ptr: Address(into.as_mut_ptr().expose_provenance()),
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: Out::NULL,
        };
        // SAFETY: the call blocks, the size is that of `into`, and any bytes are a `T`.
        unsafe { self.call_unchecked(read) }.result()
    }

    /// Writes to a buffer, and waits until `from` has been read.
    pub fn write_buffer<T: Plain>(
        self,
        queue: Queue,
        buffer: Mem,
        offset: usize,
        from: &[T],
    ) -> Result<(), cl_int> {
        let write = EnqueueWriteBuffer {
            command_queue: queue,
            buffer,
            blocking_write: CL_TRUE,
            offset,
            size: size_of_val(from),
            ptr: Address(from.as_ptr().expose_provenance()),
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: Out::NULL,
        };
        // SAFETY: the call blocks, and the size is that of `from`.
        unsafe { self.call_unchecked(write) }.result()
    }

    /// Has `work` run once, with the event's status, when that reaches `status` or is an error.
    /// It runs on any thread, and some drivers hold the event's lock meanwhile.
    pub fn on_event(
        self,
        event: Event,
        status: cl_int,
        work: impl FnOnce(Event, cl_int) + Send + 'static,
    ) -> Result<(), cl_int> {
        type Work = Box<dyn FnOnce(Event, cl_int) + Send>;
        unsafe extern "system" fn notify(event: Event, status: cl_int, work: *mut Work) {
            // SAFETY: this is the box from `with_boxed`, and the API calls each callback once.
            Thread::current().guarded(|| unsafe { Box::from_raw(work) }(event, status));
        }
        with_boxed::<Work>(Box::new(work), |user_data| {
            let pfn_notify = Callback((notify as *const ()).expose_provenance());
            let set = SetEventCallback {
                event,
                command_exec_callback_type: status,
                pfn_notify,
                user_data,
            };
            // SAFETY: `notify` has the callback's signature, and takes this box.
            unsafe { self.call_unchecked(set) }
        })
    }

    /// Has `work` run once, on any thread, when the driver destroys a memory object.
    pub fn on_destroy(
        self,
        memobj: Mem,
        work: impl FnOnce() + Send + 'static,
    ) -> Result<(), cl_int> {
        type Work = Box<dyn FnOnce() + Send>;
        unsafe extern "system" fn notify(_: Mem, work: *mut Work) {
            // SAFETY: this is the box from `with_boxed`, and the API calls each callback once.
            Thread::current().guarded(|| unsafe { Box::from_raw(work) }());
        }
        with_boxed::<Work>(Box::new(work), |user_data| {
            let pfn_notify = Callback((notify as *const ()).expose_provenance());
            // SAFETY: `notify` has the callback's signature, and takes this box.
            unsafe {
                self.call_unchecked(SetMemObjectDestructorCallback {
                    memobj,
                    pfn_notify,
                    user_data,
                })
            }
        })
    }
}

/// Gives `work`, in a box, to the call that sets a callback.
fn with_boxed<W>(work: W, set: impl FnOnce(Address) -> Outcome) -> Result<(), cl_int> {
    let work = Box::into_raw(Box::new(work));
    // SAFETY: a driver that refuses a callback never calls it, so the box is still ours.
    set(Address(work.expose_provenance()))
        .result()
        .inspect_err(|_| drop(unsafe { Box::from_raw(work) }))
}

/// A reference of the layer's own. Dropping it calls the driver, so drop it under no lock.
///
/// ```
/// # use clmux_kit::args::CreateKernel;
/// # use clmux_kit::{Driver, Kernel, Program, Retained, cl::*};
/// fn count_arguments(driver: Driver, program: Program) -> Result<u32, cl_int> {
///     let kernel: Retained<Kernel> = driver.create(CreateKernel { program, kernel_name: c"add".into() })?;
///     driver.info(*kernel, CL_KERNEL_NUM_ARGS)
/// } // The kernel is released here.
/// ```
pub struct Retained<T: Typed>(Driver, T);

impl<T: Typed> Retained<T> {
    /// Gives up the reference without releasing it, as when it goes to the program.
    pub fn into_handle(self) -> T {
        std::mem::ManuallyDrop::new(self).1
    }
}

impl Outcome {
    /// The end of a call that gives this object. The reference goes to the program.
    pub fn created<T: Typed>(object: Retained<T>) -> Self {
        let mut outcome = Self::status(CL_SUCCESS);
        (outcome.pointer, outcome.kind) = (object.into_handle().into().address(), Some(T::KIND));
        outcome
    }
}

impl<T: Typed> Deref for Retained<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T: Typed> Drop for Retained<T> {
    fn drop(&mut self) {
        _ = self.0.count(self.1, false);
    }
}
