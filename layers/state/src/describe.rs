//! Learning what a new object is.

use std::sync::Arc;

use clmux_kit::args::{Args, CreateCommandBufferKHR};
use clmux_kit::{Call, Facts, Function, Kind, Mem};

use crate::kinds::command_buffer::CommandBuffer;
use crate::kinds::kernel::{Kernel, Signature};
use crate::kinds::memory::{Image, Memory, Shape};
use crate::kinds::program::Program;
use crate::kinds::queue::{Context, Queue};
use crate::kinds::request::{BufferRequest, ImageRequest, QueueRequest};
use crate::known::{Role, Tracked};
use crate::table::State;

impl<T: 'static> State<T> {
    /// `None` for one that is not wanted, or that comes from an extension or from out of sight.
    pub(crate) fn describe(&self, call: &Call, facts: &Facts) -> Option<Role<T>> {
        let is_adopted = matches!(call.function().role(), clmux_kit::Role::Retain(_));
        // A program's later builds can be followed all the same.
        if is_adopted && facts.kind != Kind::Program || !(self.wanted.described)(facts.kind) {
            return None;
        }
        Some(match facts.kind {
            Kind::Context => Role::Context(Context::of(call.driver(), facts.handle.cast())?),
            Kind::Queue => {
                let request = QueueRequest::of(call)?;
                let context = self.get(request.context);
                let context = context.as_ref().and_then(|context| context.data.context());
                Role::Queue(Queue::new(call.driver(), request, context).into())
            }
            Kind::Mem | Kind::Svm => Role::Memory(self.new_memory(call)?.into()),
            Kind::Program => Role::Program(Program::of(call).into()),
            Kind::Kernel => Role::Kernel(self.new_kernel(call, facts)?),
            Kind::CommandBuffer => Role::CommandBuffer(self.new_command_buffer(call)?.into()),
            _ => return None,
        })
    }

    fn new_command_buffer(&self, call: &Call) -> Option<CommandBuffer<Tracked<T>>> {
        let args = call.get::<CreateCommandBufferKHR<'_>>()?;
        let queues = args.queues.to_vec()?.into_iter().map(|queue| self.get(queue));
        Some(CommandBuffer::new(queues.collect::<Option<_>>()?, &args.properties.pairs()?))
    }

    fn new_memory(&self, call: &Call) -> Option<Memory> {
        if let Some(request) = BufferRequest::of(call) {
            // Memory that is imported with no size brings its own.
            let memory = Memory::new(Shape::Buffer, request.flags, request.size);
            return (request.size > 0).then(|| memory.given(request.host));
        }
        if let Some(request) = ImageRequest::of(call) {
            return self.new_image(&request);
        }
        match call.args() {
            Args::CreateSubBuffer(args) => {
                let region = args.buffer_create_info.get(0)?;
                let part = Memory::new(Shape::SubBuffer, args.flags, region.size as u64);
                Some(self.get(args.buffer)?.data.memory()?.holding(
                    args.buffer,
                    region.origin as u64,
                    part,
                ))
            }
            Args::SVMAlloc(args) => Some(Memory::new(Shape::Svm, args.flags, args.size as u64)),
            _ => None,
        }
    }

    fn new_image(&self, request: &ImageRequest) -> Option<Memory> {
        let desc = request.desc?;
        let image = Image::new(request.format?, &desc).filter(|_| !request.has_properties)?;
        let of = |image| Memory::new(Shape::Image(image), request.flags, image.size());
        if desc.mem_object == Mem::NULL {
            return Some(of(image).given(request.host));
        }
        let parent = self.get(desc.mem_object)?;
        let parent = parent.data.memory()?;
        let row_pitch = parent.image().unwrap_or(image).row_pitch;
        Some(parent.holding(desc.mem_object, 0, of(Image { row_pitch, ..image })))
    }

    fn new_kernel(&self, call: &Call, facts: &Facts) -> Option<Kernel<Tracked<T>>> {
        if call.function() == Function::clCloneKernel {
            return Some(self.get(call.first::<clmux_kit::Kernel>()?)?.data.kernel()?.cloned());
        }
        let program = self.get(call.first::<clmux_kit::Program>()?)?;
        Some(Kernel::new(signature_of(call, facts, &program)?))
    }
}

/// Many programs make a kernel anew for each launch, so the driver is asked only once.
fn signature_of<T>(call: &Call, kernel: &Facts, program: &Tracked<T>) -> Option<Arc<Signature>> {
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
