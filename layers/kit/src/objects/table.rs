//! Keeping the table in step with the program's calls.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use clmux_dispatch::types::*;
use parking_lot::Mutex;

use super::object::{Arguments, Facts, Object};
use super::register::Register;
use crate::api::description::{Element, Gives, Meaning, Role};
use crate::api::kind::Kind;
use crate::boundary::thunks::has_unseen_functions;
use crate::call::Call;
use crate::driver::outcome::Outcome;
use crate::driver::{Driver, Retained};
use crate::generated::args::{CreateKernel, GetContextInfo};
use crate::generated::functions::Function;
use crate::generated::params::Param;
use crate::layer::Setup;
use crate::values::handle::{Device, Handle, Kernel, Mem, Typed};
use crate::values::value::{Array, Value};

/// What [`Objects`] is to keep.
#[derive(Clone, Copy)]
pub struct Follow {
    /// Which kinds of object. By default, all.
    pub kinds: fn(Kind) -> bool,
    /// Whether to note where objects are made and released. By default, not.
    pub sites: bool,
    /// Of how many of the latest releases the objects are remembered. By default, none. With
    /// `usize::MAX`, each is remembered until another object gets its address.
    pub released: usize,
}

impl Default for Follow {
    fn default() -> Self {
        Self { kinds: |_| true, sites: false, released: 0 }
    }
}

/// The program's objects, each with a `T` of the layer's own.
///
/// The layer passes its calls to [`Self::before`] and [`Self::after`]. The table takes no
/// reference of its own, so it changes no object's life.
///
/// ```
/// # use clmux_kit::{Call, Follow, Layer, Objects, Outcome, Setup, Verdict};
/// struct Leaks(Objects);
///
/// impl Layer for Leaks {
///     fn start(setup: &mut Setup) -> Result<Self, String> {
///         Ok(Self(Objects::new(setup, Follow::default())))
///     }
///
///     fn before(&self, call: &Call) -> Verdict {
///         self.0.before(call);
///         Verdict::Forward
///     }
///
///     fn after(&self, call: &Call, outcome: &Outcome) {
///         self.0.after(call, outcome, |_| ());
///     }
///
///     fn finish(&self) {
///         for object in self.0.live().iter().filter(|object| object.is_owned) {
///             eprintln!("{object} was never released");
///         }
///     }
/// }
/// ```
pub struct Objects<T = ()> {
    follow: Follow,
    register: Mutex<Register<T>>,
    numbers: [AtomicU64; Kind::COUNT],
    links_under_way: AtomicUsize,
}

/// The note of a `clLinkProgram` that is counted as under way.
struct Linking;

/// The note that a call leaves of an object that it is about to release.
struct Releasing<T>(Arc<Object<T>>);

const SVM_FREES: [Function; 2] = [Function::clEnqueueSVMFree, Function::clEnqueueSVMFreeARM];

impl<T: 'static> Objects<T> {
    /// An empty table. It hooks the calls that it needs, which the layer's hooks then get too.
    pub fn new(setup: &mut Setup, follow: Follow) -> Self {
        let all = Function::all;
        setup.before(
            all().filter(|it| matches!(it.role(), Role::Release(kind, _) if (follow.kinds)(kind))),
        );
        setup.before(SVM_FREES.into_iter().filter(|_| (follow.kinds)(Kind::Svm)));
        setup.after(
            all().filter(|it| matches!(it.role(), Role::Retain(kind) if (follow.kinds)(kind))),
        );
        setup.before((follow.kinds)(Kind::Program).then_some(Function::clLinkProgram));
        setup.after((follow.kinds)(Kind::Program).then_some(Function::clLinkProgram));
        setup.after((follow.kinds)(Kind::Device).then_some(Function::clGetContextInfo));
        setup.after_creation(all().filter(|&it| can_make(it, follow.kinds)));
        Self {
            follow,
            register: Mutex::new(Register::new(follow.released)),
            numbers: Default::default(),
            links_under_way: 0.into(),
        }
    }

    /// A live object.
    #[inline]
    pub fn get<H: Typed>(&self, handle: H) -> Option<Arc<Object<T>>> {
        self.of_kind(H::KIND, handle.into())
    }

    /// The same, for a kind that is known only at run time.
    #[inline]
    pub fn of_kind(&self, kind: Kind, handle: Handle) -> Option<Arc<Object<T>>> {
        self.register.lock().live.get(&(handle.address(), kind)).cloned()
    }

    /// Whether there is such a live object.
    #[inline]
    pub fn has(&self, kind: Kind, object: Handle) -> bool {
        self.register.lock().live.contains_key(&(object.address(), kind))
    }

    /// As [`Self::of_kind`], by the handle's value.
    #[inline]
    pub fn of_kind_at(&self, kind: Kind, address: usize) -> Option<Arc<Object<T>>> {
        self.of_kind(kind, Handle::new(address, None))
    }

    /// The live object of any kind whose handle has this value.
    pub fn at(&self, address: usize) -> Option<Arc<Object<T>>> {
        let register = self.register.lock();
        Kind::all().find_map(|kind| register.live.get(&(address, kind)).cloned())
    }

    /// The object whose handle had this value, if it is remembered and no other has got that since.
    pub fn released(&self, address: usize) -> Option<Arc<Object<T>>> {
        self.register.lock().released.get(&address).cloned()
    }

    /// The released object that a handle stands for, if the driver still takes that handle: a
    /// program that its kernels keep alive, for instance.
    pub fn lingering(&self, kind: Kind, handle: Handle) -> Option<Arc<Object<T>>> {
        self.released(handle.address()).filter(|it| it.kind == kind && !self.is_being_linked(kind))
    }

    /// Whether the program may have an object of this kind that the table has not met. The callback
    /// of `clLinkProgram` gets its program before the call has returned that.
    pub fn may_be_unseen(&self, kind: Kind) -> bool {
        has_unseen_functions() || self.is_being_linked(kind)
    }

    fn is_being_linked(&self, kind: Kind) -> bool {
        kind == Kind::Program && self.links_under_way.load(Relaxed) > 0
    }

    /// Remembers an object that was made out of the layer's sight, as before a `fork`. It counts as
    /// released, since the program's references to it are not known.
    pub fn remember<H: Typed>(&self, call: &Call, handle: H, data: impl FnOnce(&Facts) -> T) {
        let facts = self.learn(call, H::KIND, handle.into(), true);
        let (data, references, released_at) = (data(&facts), 0.into(), None.into());
        let object = Arc::new(Object { facts, parent: None, data, references, released_at });
        let _dropped = self.register.lock().remember(&object);
    }

    /// Every live object, by kind and then by number.
    pub fn live(&self) -> Vec<Arc<Object<T>>> {
        let mut live: Vec<_> = self.register.lock().live.values().cloned().collect();
        live.sort_by_key(|object| (object.kind, object.number));
        live
    }

    /// References of the layer's own to some of the live objects. Under the table's lock, no release
    /// of the program's can come between the choice and the retain.
    pub fn retain_all<H: Typed>(
        &self,
        driver: Driver,
        is_wanted: impl Fn(&Object<T>) -> bool,
    ) -> Vec<Retained<H>> {
        let register = self.register.lock();
        let chosen = register.live.values().filter(|it| it.kind == H::KIND && is_wanted(it));
        // A retain never calls back into the program.
        chosen.filter_map(|object| driver.retain(object.handle.cast()).ok()).collect()
    }

    /// Books a release. It must come before the driver's turn, since another thread may get the
    /// same address once that is over.
    #[inline]
    pub fn before(&self, call: &Call) {
        if let Role::Release(kind, place) = call.function().role() {
            self.release(call, kind, handle_at(call, place, kind));
        } else if SVM_FREES.contains(&call.function())
            && call.number(Param::pfn_free_func) == Some(0)
        {
            self.free_all(call);
        } else if call.function() == Function::clLinkProgram {
            self.links_under_way.fetch_add(1, Relaxed);
            call.leave_note(Linking);
        }
    }

    #[cold]
    fn free_all(&self, call: &Call) {
        if let Some(Value::In(Array::Addresses(list))) = call.value(Param::svm_pointers, None) {
            for svm in list.to_vec().unwrap_or_default() {
                self.release(call, Kind::Svm, Handle::new(svm.0, None));
            }
        }
    }

    #[inline]
    fn release(&self, call: &Call, kind: Kind, handle: Handle) {
        let Some((object, _dropped)) = self.register.lock().release(kind, handle.address()) else {
            return;
        };
        if self.follow.sites && self.follow.released > 0 && object.references() == 0 {
            *object.released_at.lock() = Some(call.site());
        }
        call.leave_note(Releasing(object));
    }

    /// Books what a call did, and gives the objects that it made, retained or released. `data`
    /// makes the layer's own part of each new one, and may call the driver.
    #[inline]
    pub fn after(
        &self,
        call: &Call,
        outcome: &Outcome,
        mut data: impl FnMut(&Facts) -> T,
    ) -> Vec<Arc<Object<T>>> {
        let mut changed = Vec::new();
        while let Some(Releasing(object)) = call.take_note::<Releasing<T>>() {
            let _dropped = outcome.failed().then(|| self.register.lock().restore(&object));
            changed.extend((!outcome.failed()).then_some(object));
        }
        let function = call.function();
        if function.is_command() && (outcome.event().is_none() || !(self.follow.kinds)(Kind::Event))
        {
            return changed;
        }
        let mut add = |kind, handle: Handle| {
            if !handle.is_null() && (self.follow.kinds)(kind) {
                changed.push(self.add(call, kind, handle, &mut data));
            }
        };
        match (function.gives(), function.role()) {
            (Gives::Object(kind), _)
                if !outcome.failed() || outcome.status == CL_LINK_PROGRAM_FAILURE =>
            {
                add(kind, outcome.handle());
            }
            _ if outcome.failed() => {}
            (_, Role::Retain(kind)) => add(kind, handle_at(call, 0, kind)),
            _ => {}
        }
        if !outcome.failed() && (function.can_create() || function == Function::clGetContextInfo) {
            written_handles(call, outcome, &mut add);
        }
        if function == Function::clLinkProgram && call.take_note::<Linking>().is_some() {
            self.links_under_way.fetch_sub(1, Relaxed);
        }
        changed
    }

    fn add(
        &self,
        call: &Call,
        kind: Kind,
        handle: Handle,
        data: &mut dyn FnMut(&Facts) -> T,
    ) -> Arc<Object<T>> {
        let function = call.function();
        let is_owned = match kind {
            Kind::Platform | Kind::MutableCommand => false,
            Kind::Device => {
                matches!(function, Function::clCreateSubDevices | Function::clCreateSubDevicesEXT)
            }
            _ => true,
        };
        // Devices are listed again and again, and asking for the default queue again retains it.
        let known = match function.role() {
            Role::Retain(_) if self.is_being_linked(kind) && !self.has(kind, handle) => None,
            Role::Retain(_) => self.register.lock().retain(kind, handle.address()),
            _ if !is_owned => self.of_kind(kind, handle),
            _ if kind == Kind::Queue && self.of_kind(kind, handle).is_some() => {
                self.register.lock().retain(kind, handle.address())
            }
            _ => None,
        };
        known.unwrap_or_else(|| {
            let facts = self.learn(call, kind, handle, is_owned);
            let (data, parent) = (data(&facts), self.parent_for(call, kind));
            let object = Arc::new(Object {
                facts,
                parent,
                data,
                references: 1.into(),
                released_at: None.into(),
            });
            let _dropped = self.register.lock().add_new(object.clone());
            object
        })
    }

    /// Learns now all that will be said of an object, so that no report needs a driver.
    fn learn(&self, call: &Call, kind: Kind, handle: Handle, is_owned: bool) -> Facts {
        let driver = call.driver();
        let label = (kind == Kind::Kernel).then(|| {
            let given = call.get::<CreateKernel<'_>>().and_then(|args| args.kernel_name.read());
            let given = given.map(|name| name.to_string_lossy().into_owned());
            given
                .or_else(|| driver.info_text(handle.cast::<Kernel>(), CL_KERNEL_FUNCTION_NAME).ok())
        });
        let size = match kind {
            Kind::Svm => call.number(Param::size),
            Kind::Mem => call.number(Param::size).or_else(|| {
                driver.info::<usize>(handle.cast::<Mem>(), CL_MEM_SIZE).ok().map(|size| size as u64)
            }),
            _ => None,
        };
        Facts {
            kind,
            handle,
            number: self.numbers[kind as usize].fetch_add(1, Relaxed) + 1,
            label: label.flatten().map(Into::into),
            size,
            is_owned,
            function: call.function(),
            thread: call.thread(),
            site: (self.follow.sites && is_owned).then(|| call.site()),
            arguments: Arguments::of(call),
        }
    }

    /// The first object among the arguments.
    fn parent_for(&self, call: &Call, kind: Kind) -> Option<Arc<Object<T>>> {
        let first = match call.function().params().first()?.1 {
            Meaning::Handle(kind) => (kind, handle_at(call, 0, kind)),
            _ => call.handles().first().map(|&(_, kind, handle)| (kind, handle))?,
        };
        let lingering = || self.lingering(first.0, first.1).filter(|_| !has_unseen_functions());
        let first = self.of_kind(first.0, first.1).or_else(lingering)?;
        // A clone is its source's sibling, and so no chain of clones builds up.
        let is_clone = first.kind == kind && matches!(kind, Kind::Kernel | Kind::CommandBuffer);
        match call.function() {
            Function::clGetContextInfo => None,
            _ if is_clone => first.parent.clone(),
            _ => Some(first),
        }
    }
}

fn can_make(function: Function, is_wanted: fn(Kind) -> bool) -> bool {
    let is_output = |param: &(_, Meaning)| matches!(param.1, Meaning::Out(Element::Handle(kind), _) if is_wanted(kind));
    matches!(function.gives(), Gives::Object(kind) if is_wanted(kind))
        || function.params().iter().any(is_output)
}

#[inline]
fn handle_at(call: &Call, place: usize, kind: Kind) -> Handle {
    Handle::new(call.words()[place] as usize, Some(kind))
}

/// The handles that the driver gave through pointers. A context's devices count, since a program
/// that makes one from a type may never list them.
fn written_handles(call: &Call, outcome: &Outcome, add: &mut dyn FnMut(Kind, Handle)) {
    if let Some(args) =
        call.get::<GetContextInfo<'_>>().filter(|args| args.param_name == CL_CONTEXT_DEVICES)
    {
        let bytes = args.param_value.take(outcome.length).to_vec().unwrap_or_default();
        let devices = bytes.as_chunks::<{ size_of::<Device>() }>().0.iter();
        for &device in devices {
            add(Kind::Device, Device(usize::from_ne_bytes(device)).into());
        }
    }
    for (place, param) in call.function().params().iter().enumerate() {
        if matches!(param.1, Meaning::Out(Element::Handle(_), _))
            && let Value::Out(Array::Handles(kind, list)) = call.value_at(place, Some(outcome))
        {
            (0..list.len()).map_while(|index| list.get(index)).for_each(|handle| add(kind, handle));
        }
    }
}
