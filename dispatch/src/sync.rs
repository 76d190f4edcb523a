//! Shared state that readers never wait for.
//!
//! Everything stored here lives as long as the process, so a reader needs one atomic load and
//! no guard. With no lock to inherit, it also stays usable after `fork` and during `exit`.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::{iter, ptr};

/// Moves `value` to memory that is never freed.
pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// An atomic `Option<&'static T>`.
pub struct AtomicRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> AtomicRef<T> {
    pub const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    pub const fn new(value: &'static T) -> Self {
        Self(AtomicPtr::new(ptr::from_ref(value).cast_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only NULL and `&'static T` are ever stored.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// There is no way back to `None`.
    pub fn set(&self, value: &'static T) {
        self.0.store(ptr::from_ref(value).cast_mut(), Release);
    }

    /// As [`Self::replace`], for a value that is dropped if another thread was first.
    pub fn offer(&self, current: Option<&'static T>, new: T) -> Option<&'static T> {
        let current = current.map_or(ptr::null(), ptr::from_ref).cast_mut();
        let new = Box::into_raw(Box::new(new));
        if self.0.compare_exchange(current, new, AcqRel, Acquire).is_ok() {
            // SAFETY: once stored, the box is never freed or written to.
            return Some(unsafe { &*new });
        }
        // SAFETY: no other thread has seen the box.
        drop(unsafe { Box::from_raw(new) });
        None
    }

    /// Stores `new` if `current` is still in place, and says whether it was.
    pub fn replace(&self, current: Option<&'static T>, new: &'static T) -> bool {
        let current = current.map_or(ptr::null(), ptr::from_ref).cast_mut();
        self.0.compare_exchange(current, ptr::from_ref(new).cast_mut(), AcqRel, Acquire).is_ok()
    }
}

/// A list that only grows.
pub struct GrowingList<T: 'static>(AtomicRef<Link<T>>);

struct Link<T: 'static> {
    next: GrowingList<T>,
    value: T,
}

impl<T> GrowingList<T> {
    pub const fn empty() -> Self {
        Self(AtomicRef::none())
    }

    /// The values, newest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        iter::successors(self.0.get(), |link| link.next.0.get()).map(|link| &link.value)
    }

    pub fn push(&self, value: T) -> &'static T {
        let link = leak(Link { next: Self::empty(), value });
        loop {
            let head = self.0.get();
            if let Some(head) = head {
                link.next.0.set(head);
            }
            if self.0.replace(head, link) {
                return &link.value;
            }
        }
    }

    /// An equal value from the list, or else `value`, added.
    pub fn intern(&self, value: T) -> &'static T
    where
        T: PartialEq,
    {
        self.iter().find(|known| **known == value).unwrap_or_else(|| self.push(value))
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use alloc::sync::Arc;
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn racing_pushes_all_arrive() {
        static LIST: GrowingList<u32> = GrowingList::empty();
        std::thread::scope(|scope| {
            for thread in 0..8 {
                scope.spawn(move || (0..1000).for_each(|n| _ = LIST.push(thread * 1000 + n)));
            }
        });
        let mut values: Vec<_> = LIST.iter().copied().collect();
        values.sort_unstable();
        assert_eq!(values, (0..8000).collect::<Vec<_>>());
    }

    #[test]
    fn a_late_offer_is_dropped() {
        let (slot, value) = (AtomicRef::none(), Arc::new(()));
        assert!(slot.offer(None, value.clone()).is_some());
        assert!(slot.offer(None, value.clone()).is_none());
        assert_eq!(Arc::strong_count(&value), 2);
    }

    #[test]
    fn an_equal_value_is_stored_once() {
        let list = GrowingList::empty();
        assert!(ptr::eq(list.intern(7), list.intern(7)));
        list.intern(8);
        assert_eq!(list.iter().collect::<Vec<_>>(), [&8, &7]);
    }
}
