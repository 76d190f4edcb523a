//! The objects by their handles, and their counts of references.

#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::object::Object;
use crate::api::kind::Kind;
use crate::generated::functions::Function;

/// It is kept under a lock, and an object's data may call the driver when it is dropped. So each
/// method hands back the objects that it lets go of.
pub(super) struct Register<T> {
    /// A fake driver, or an allocation that begins with a handle, may give two kinds one address.
    pub(super) live: FxHashMap<(usize, Kind), Arc<Object<T>>>,
    pub(super) released: FxHashMap<usize, Arc<Object<T>>>,
    /// The released objects, oldest first, each by its handle, its kind and its number.
    order: VecDeque<(usize, Kind, u64)>,
    remembered: usize,
}

/// What a method let go of.
pub(super) type Dropped<T> = [Option<Arc<Object<T>>>; 2];

impl<T> Register<T> {
    pub(super) fn new(remembered: usize) -> Self {
        Self {
            live: FxHashMap::default(),
            released: FxHashMap::default(),
            order: VecDeque::new(),
            remembered,
        }
    }

    /// A linked program keeps the references that its callback has taken already.
    pub(super) fn add_new(&mut self, object: Arc<Object<T>>) -> Dropped<T> {
        if object.function == Function::clLinkProgram
            && let Some(early) = self.live.get(&(object.handle.address(), object.kind))
        {
            object.references.fetch_add(early.references(), Relaxed);
        }
        self.add(object)
    }

    fn add(&mut self, object: Arc<Object<T>>) -> Dropped<T> {
        [
            self.released.remove(&object.handle.address()),
            self.live.insert((object.handle.address(), object.kind), object),
        ]
    }

    /// A released object comes back to life, since a query can hand it to the program again.
    pub(super) fn retain(&mut self, kind: Kind, handle: usize) -> Option<Arc<Object<T>>> {
        if self.released.get(&handle).is_some_and(|object| object.kind == kind) {
            self.live.extend(self.released.remove(&handle).map(|object| ((handle, kind), object)));
        }
        let object = self.live.get(&(handle, kind))?;
        object.references.fetch_add(object.is_owned.into(), Relaxed);
        Some(object.clone())
    }

    #[inline]
    pub(super) fn release(
        &mut self,
        kind: Kind,
        handle: usize,
    ) -> Option<(Arc<Object<T>>, Dropped<T>)> {
        let object = self.live.get(&(handle, kind)).filter(|object| object.is_owned)?.clone();
        let is_last = object.references.fetch_sub(1, Relaxed) == 1;
        let dropped = if is_last { self.bury(&object) } else { [None, None] };
        Some((object, dropped))
    }

    /// Takes back a release that the driver refused.
    pub(super) fn restore(&mut self, object: &Arc<Object<T>>) -> Dropped<T> {
        object.references.fetch_add(1, Relaxed);
        self.add(object.clone())
    }

    fn bury(&mut self, object: &Arc<Object<T>>) -> Dropped<T> {
        self.live.remove(&(object.handle.address(), object.kind));
        self.remember(object)
    }

    pub(super) fn remember(&mut self, object: &Arc<Object<T>>) -> Dropped<T> {
        if self.remembered == 0 {
            return [None, None];
        }
        if self.remembered < usize::MAX {
            self.order.push_back((object.handle.address(), object.kind, object.number));
        }
        let replaced = self.released.insert(object.handle.address(), object.clone());
        let oldest = (self.order.len() > self.remembered).then(|| self.order.pop_front()).flatten();
        let oldest = oldest.filter(|(handle, kind, number)| {
            self.released.get(handle).is_some_and(|it| (it.kind, it.number) == (*kind, *number))
        });
        [replaced, oldest.and_then(|(handle, ..)| self.released.remove(&handle))]
    }
}
