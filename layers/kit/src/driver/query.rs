//! The `clGet…Info` functions.

use bytemuck::{Pod, Zeroable};
use clmux_dispatch::types::*;

use super::calls::Driver;
use super::outcome::Outcome;
use crate::api::kind::Kind;
use crate::api::signature::Words;
use crate::generated::args::{GetDeviceIDs, GetPlatformIDs};
use crate::generated::functions::Function;
use crate::values::handle::*;
use crate::values::plain::{Answer, Item};
use crate::values::pointer::Out;

/// What a query is about: a handle, or one of [`ImageOf`], [`ProfileOf`], [`BuildOf`],
/// [`WorkGroupOf`] and [`ArgOf`].
pub trait Subject: Copy {
    #[doc(hidden)]
    fn question(self) -> Question;
}

/// A function, and the arguments that come before the query's name.
#[allow(unreachable_pub, reason = "it is named in a public trait")]
pub struct Question(Function, usize, Option<usize>);

/// For `clGetImageInfo`.
#[derive(Clone, Copy)]
pub struct ImageOf(pub Mem);
/// For `clGetEventProfilingInfo`.
#[derive(Clone, Copy)]
pub struct ProfileOf(pub Event);
/// For `clGetProgramBuildInfo`.
#[derive(Clone, Copy)]
pub struct BuildOf(pub Program, pub Device);
/// For `clGetKernelWorkGroupInfo`.
#[derive(Clone, Copy)]
pub struct WorkGroupOf(pub Kernel, pub Device);
/// For `clGetKernelArgInfo`.
#[derive(Clone, Copy)]
pub struct ArgOf(pub Kernel, pub u32);

macro_rules! subjects {
    ($($name:ty: $function:ident($it:ident => $object:expr, $second:expr);)*) => {$(
        impl Subject for $name {
            #[inline]
            fn question(self) -> Question {
                let $it = self;
                Question(Function::$function, $object.address(), $second)
            }
        }
    )*};
}
subjects! {
    Platform: clGetPlatformInfo(it => it, None);
    Device: clGetDeviceInfo(it => it, None);
    Context: clGetContextInfo(it => it, None);
    Queue: clGetCommandQueueInfo(it => it, None);
    Mem: clGetMemObjectInfo(it => it, None);
    Sampler: clGetSamplerInfo(it => it, None);
    Program: clGetProgramInfo(it => it, None);
    Kernel: clGetKernelInfo(it => it, None);
    Event: clGetEventInfo(it => it, None);
    ImageOf: clGetImageInfo(it => it.0, None);
    ProfileOf: clGetEventProfilingInfo(it => it.0, None);
    BuildOf: clGetProgramBuildInfo(it => it.0, Some(it.1.address()));
    WorkGroupOf: clGetKernelWorkGroupInfo(it => it.0, Some(it.1.address()));
    ArgOf: clGetKernelArgInfo(it => it.0, Some(it.1 as usize));
}

impl Driver {
    /// An answer of a fixed size. Asking for a handle where the answer is none, or one of another
    /// kind, gives `CL_INVALID_VALUE`.
    #[inline]
    pub fn info<T: Answer>(self, subject: impl Subject, name: u32) -> Result<T, cl_int> {
        check_type::<T>(name)?;
        let mut raw = T::Raw::zeroed();
        self.ask(subject.question(), name, bytemuck::bytes_of_mut(&mut raw)).result()?;
        // SAFETY: the driver gave it, and as a handle of this kind if `T` is one.
        Ok(unsafe { T::from_raw(raw, None) })
    }

    /// The same for an answer that is an array.
    pub fn info_list<T: Answer>(self, subject: impl Subject, name: u32) -> Result<Vec<T>, cl_int> {
        check_type::<T>(name)?;
        let items = whole_answer(|room| self.ask(subject.question(), name, room))?;
        // SAFETY: as in `info`.
        Ok(items.into_iter().map(|raw| unsafe { T::from_raw(raw, None) }).collect())
    }

    /// An answer that is text.
    pub fn info_text(self, subject: impl Subject, name: u32) -> Result<String, cl_int> {
        let bytes = self.info_list::<u8>(subject, name)?;
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(String::from_utf8_lossy(text).into_owned())
    }

    /// The status of an event's command.
    ///
    /// Once it has shut down at exit, Intel's CPU runtime gives `CL_SUCCESS` and does nothing. That
    /// is an error here, since the zero that it leaves would read as `CL_COMPLETE`.
    #[inline]
    pub fn event_status(self, event: Event) -> Result<cl_int, cl_int> {
        const NO_ANSWER: cl_int = cl_int::MIN;
        let mut room = NO_ANSWER.to_ne_bytes();
        self.ask(event.question(), CL_EVENT_COMMAND_EXECUTION_STATUS, &mut room).result()?;
        match cl_int::from_ne_bytes(room) {
            NO_ANSWER => Err(CL_INVALID_OPERATION),
            status => Ok(status),
        }
    }

    /// The version of an extension, as `make_version` gives it, if the device has it and says.
    pub fn extension_version(self, device: Device, extension: &str) -> Option<u32> {
        let all = self.info_list::<u8>(device, CL_DEVICE_EXTENSIONS_WITH_VERSION).ok()?;
        all.chunks_exact(size_of::<cl_name_version>()).find_map(|entry| {
            let (version, name) = entry.split_first_chunk()?;
            let is_it = name.split(|&byte| byte == 0).next() == Some(extension.as_bytes());
            is_it.then(|| u32::from_ne_bytes(*version))
        })
    }

    /// The platforms, in the program's order.
    pub fn platforms(self) -> Vec<Platform> {
        listing(|platforms, num_platforms| {
            self.call(GetPlatformIDs {
                num_entries: platforms.len() as u32,
                platforms,
                num_platforms,
            })
        })
    }

    /// A platform's devices of this type.
    pub fn devices(self, platform: Platform, device_type: cl_device_type) -> Vec<Device> {
        listing(|devices, num_devices| {
            let num_entries = devices.len() as u32;
            self.call(GetDeviceIDs { platform, device_type, num_entries, devices, num_devices })
        })
    }

    fn ask(
        self,
        Question(function, object, second): Question,
        name: u32,
        room: &mut [u8],
    ) -> Outcome {
        let (mut words, mut size) = (Words::default(), 0);
        let at = 1 + usize::from(second.is_some());
        [words[0], words[1]] = [object, second.unwrap_or(0)].map(|word| word as u64);
        words[at] = name.into();
        put_room(&mut words, at + 2, room, &mut size);
        // SAFETY: these are the arguments of such a query, and the room is what they say.
        unsafe { self.call_with(function, words) }
    }
}

/// Refuses to make a handle of an answer that is no such thing, and to ask with a room in which the
/// driver expects pointers.
#[inline]
fn check_type<T: Answer>(name: u32) -> Result<(), cl_int> {
    let kind = match name {
        CL_PROGRAM_BINARIES => return Err(CL_INVALID_VALUE),
        CL_DEVICE_PLATFORM => Some(Kind::Platform),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARENT_DEVICE_EXT => Some(Kind::Device),
        CL_CONTEXT_DEVICES | CL_QUEUE_DEVICE | CL_PROGRAM_DEVICES => Some(Kind::Device),
        CL_QUEUE_CONTEXT | CL_MEM_CONTEXT | CL_SAMPLER_CONTEXT => Some(Kind::Context),
        CL_PROGRAM_CONTEXT | CL_KERNEL_CONTEXT | CL_EVENT_CONTEXT => Some(Kind::Context),
        CL_QUEUE_DEVICE_DEFAULT | CL_EVENT_COMMAND_QUEUE => Some(Kind::Queue),
        CL_MEM_ASSOCIATED_MEMOBJECT | CL_IMAGE_BUFFER => Some(Kind::Mem),
        CL_KERNEL_PROGRAM => Some(Kind::Program),
        _ => None,
    };
    if T::HANDLE.is_none() || T::HANDLE == kind { Ok(()) } else { Err(CL_INVALID_VALUE) }
}

/// Has a query's answer, whose place is `answer`, go to `room`. With no room it asks for the size.
pub(crate) fn put_room(words: &mut Words, answer: usize, room: &mut [u8], size: &mut usize) {
    let address = if room.is_empty() { 0 } else { room.as_mut_ptr().expose_provenance() };
    let size = std::ptr::from_mut(size).expose_provenance();
    words[answer - 1..=answer + 1]
        .copy_from_slice(&[room.len(), address, size].map(|it| it as u64));
}

/// Asks for the size, and then for the answer.
pub(crate) fn whole_answer<T: Pod>(ask: impl Fn(&mut [u8]) -> Outcome) -> Result<Vec<T>, cl_int> {
    let size = ask(&mut []);
    size.result()?;
    let mut items = vec![T::zeroed(); size.length.div_ceil(size_of::<T>())];
    if !items.is_empty() {
        ask(&mut bytemuck::cast_slice_mut(&mut items)[..size.length]).result()?;
    }
    Ok(items)
}

fn listing<T: Item + Default>(list: impl Fn(Out<'_, T>, Out<'_, u32>) -> Outcome) -> Vec<T> {
    let mut items = vec![T::default(); list(Out::NULL, (&mut 0).into()).length];
    if !items.is_empty() {
        let found = list(items.as_mut_slice().into(), Out::NULL).length;
        items.truncate(found);
    }
    items
}
