//! Keeping the model in step with the calls that make and release objects.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::args::{Args, CreateProgramWithSource};
use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Facts, Function, Kind, Outcome, Param};
use parking_lot::Mutex;

use super::creation::{BufferRequest, ImageRequest, QueueRequest};
use super::data::{Context, Data, Queue, Role, Tracked};
use super::device::Limits;
use super::kernel::{Kernel, Signature, Value};
use super::memory::{Image, Memory, Shape, Storage};
use super::program::Program;
use super::table::Model;
use crate::order::Command;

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

impl Model {
    /// Books a call that has ended, and gives the objects that it made, retained or released.
    /// `command` is what a new event stands for.
    pub(crate) fn after(
        &self,
        call: &Call,
        outcome: &Outcome,
        command: Option<&Arc<Command>>,
    ) -> Vec<Tracked> {
        let changed = self.objects.after(call, outcome, |facts| Data {
            role: self.role_of(call, facts, command).unwrap_or(Role::Other),
            is_lent: false.into(),
        });
        for object in &changed {
            if object.references() == 0 {
                self.forget(object);
            } else if let Some(Shape::Svm) = object.data.memory().map(|memory| memory.shape) {
                self.svm.lock().insert(object.handle.address(), object.clone());
            } else if object.kind == Kind::Svm {
                self.has_other_allocations.store(true, Relaxed);
            } else if object.kind == Kind::Mem && object.data.memory().is_none() {
                // It may be another name for any buffer.
                self.unknown_commands.fetch_add(1, Relaxed);
            }
        }
        if call.function() == Function::clSetCommandQueueProperty {
            self.reread_properties(call);
        }
        if call
            .number(Param::param_name)
            .is_some_and(|name| LENDING_QUERIES.contains(&(name as u32)))
        {
            self.note_loans(call, outcome);
        }
        changed
    }

    /// Lets go of what a released object no longer needs.
    fn forget(&self, object: &Tracked) {
        match &object.data.role {
            Role::Memory(Memory { shape: Shape::Svm, .. }) => {
                let (mut svm, address) = (self.svm.lock(), object.handle.address());
                // Another thread may have got the address since.
                if svm.get(&address).is_some_and(|live| live.references() == 0) {
                    svm.remove(&address);
                }
            }
            Role::Kernel(_) => {
                let program = object.parent.as_ref().and_then(|parent| parent.data.program());
                program.inspect(|program| _ = program.kernels.fetch_sub(1, Relaxed));
            }
            Role::Program(program) => *program.source.lock() = None,
            _ => {}
        }
    }

    fn reread_properties(&self, call: &Call) -> Option<()> {
        let queue = call.first::<clmux_kit::Queue>()?;
        let object = self.get(queue)?;
        object
            .data
            .queue()?
            .properties
            .store(call.driver().info(queue, CL_QUEUE_PROPERTIES).ok()?, Relaxed);
        Some(())
    }

    fn note_loans(&self, call: &Call, outcome: &Outcome) {
        use clmux_kit::{Array, Value};
        let Some(Value::Out(Array::Bytes(answer))) = call.value(Param::param_value, Some(outcome))
        else {
            return;
        };
        for &bytes in answer.to_vec().unwrap_or_default().as_chunks().0 {
            let address = usize::from_ne_bytes(bytes);
            let object = self.objects.at(address).or_else(|| self.objects.released(address));
            object.inspect(|object| object.data.is_lent.store(true, Relaxed));
        }
    }

    fn role_of(&self, call: &Call, facts: &Facts, command: Option<&Arc<Command>>) -> Option<Role> {
        if matches!(call.function().role(), clmux_kit::Role::Retain(_)) {
            return None;
        }
        Some(match facts.kind {
            Kind::Context => {
                let devices = call
                    .driver()
                    .info_list::<Device>(
                        facts.handle.cast::<clmux_kit::Context>(),
                        CL_CONTEXT_DEVICES,
                    )
                    .ok()?;
                Role::Context(Context {
                    devices: devices
                        .into_iter()
                        .map(|device| Limits::of(call.driver(), device).into())
                        .collect(),
                    first_used: Default::default(),
                    uses_several_devices: false.into(),
                })
            }
            Kind::Queue => Role::Queue(self.new_queue(call)?),
            Kind::Mem | Kind::Svm => Role::Memory(self.new_memory(call)?),
            Kind::Program => {
                let source = call.get::<CreateProgramWithSource<'_>>().and_then(|it| it.source());
                let source = source.map(Into::into).into();
                Role::Program(Program { source, ..Program::default() })
            }
            Kind::Kernel => Role::Kernel(self.new_kernel(call, facts)?),
            Kind::Event => Role::Event(command?.clone()),
            _ => return None,
        })
    }

    fn new_queue(&self, call: &Call) -> Option<Queue> {
        let request = QueueRequest::of(call)?;
        let context = self.get(request.context)?;
        let context = context.data.context()?;
        if *context.first_used.get_or_init(|| request.device) != request.device {
            context.uses_several_devices.store(true, Relaxed);
        }
        let known = context.devices.iter().find(|limits| limits.device == request.device).cloned();
        let device = known.unwrap_or_else(|| Limits::of(call.driver(), request.device).into());
        Some(Queue { device, properties: request.flags.into() })
    }

    fn new_memory(&self, call: &Call) -> Option<Memory> {
        let fresh = |shape, flags: u64, size, has_properties| {
            let is_filled =
                has_properties || flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
            let storage = Storage {
                unknown_commands: self.unknown_commands.load(Relaxed),
                written: Mutex::new(0..if is_filled { size } else { 0 }),
                ..Storage::default()
            };
            Some(Memory { shape, flags, storage: storage.into(), offset: 0, size })
        };
        let within = |parent, shape, flags, offset: u64, size| {
            let parent = self.get::<clmux_kit::Mem>(parent)?;
            let parent = parent.data.memory()?;
            let (storage, offset) = (parent.storage.clone(), parent.offset.saturating_add(offset));
            Some(Memory { shape, flags: parent.passed_on(flags), storage, offset, size })
        };
        if let Some(request) = BufferRequest::of(call) {
            return fresh(Shape::Buffer, request.flags, request.size, request.has_properties);
        }
        if let Some(request) = ImageRequest::of(call) {
            let (desc, flags) = (request.desc?, request.flags);
            let image = Image::new(request.format?, &desc).filter(|_| !request.has_properties)?;
            return match desc.mem_object {
                clmux_kit::Mem::NULL => fresh(Shape::Image(image), flags, image.size(), false),
                parent => {
                    let pitch = self
                        .get(parent)?
                        .data
                        .memory()?
                        .image()
                        .map_or(image.row_pitch, |parent| parent.row_pitch);
                    let image = Image { row_pitch: pitch, ..image };
                    within(parent, Shape::Image(image), flags, 0, image.size())
                }
            };
        }
        match call.args() {
            Args::CreateSubBuffer(args) => {
                let region = args.buffer_create_info.get(0)?;
                within(
                    args.buffer,
                    Shape::SubBuffer,
                    args.flags,
                    region.origin as u64,
                    region.size as u64,
                )
            }
            // The host writes to it in ways that no call shows.
            Args::SVMAlloc(args) => fresh(Shape::Svm, args.flags, args.size as u64, true),
            _ => None,
        }
    }

    fn new_kernel(&self, call: &Call, facts: &Facts) -> Option<Kernel<Tracked>> {
        let (program, kernel) = if call.function() == Function::clCloneKernel {
            let source = self.get(call.first::<clmux_kit::Kernel>()?)?;
            let Kernel { signature, values } = source.data.kernel()?;
            let clone =
                Kernel { signature: signature.clone(), values: values.lock().clone().into() };
            (source.parent.clone(), clone)
        } else {
            let program = self.objects.get(call.first::<clmux_kit::Program>()?)?;
            let signature = signature_of(call, facts, &program)?;
            let values = vec![Value::Unset; signature.parameters.len()].into();
            (Some(program), Kernel { signature, values })
        };
        program?.data.program()?.kernels.fetch_add(1, Relaxed);
        Some(kernel)
    }
}

/// Many programs make a kernel anew for each launch, so the driver is asked only once.
fn signature_of(call: &Call, kernel: &Facts, program: &Tracked) -> Option<Arc<Signature>> {
    let (build, name) = (program.data.program()?.build(), kernel.label.clone()?);
    if let Some(known) = build.signatures.lock().get(&name) {
        return Some(known.clone());
    }
    let devices =
        program.parent.as_ref()?.data.context()?.devices.iter().map(|limits| limits.device);
    let described = build.descriptions.get().and_then(|all| all.get(&*name)).map(Vec::as_slice);
    let signature =
        Signature::of(call.driver(), kernel.handle.cast(), name.clone(), described, devices);
    let signature = Arc::new(signature?);
    build.signatures.lock().insert(name, signature.clone());
    Some(signature)
}
