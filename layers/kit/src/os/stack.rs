//! The part of this thread's stack that is in use, which can be read without asking the system.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

/// Where a function on the stack will return to.
pub(crate) struct ReturnAddress {
    pub(crate) address: usize,
    /// Where on the stack it lies, if that is known.
    pub(crate) slot: Option<usize>,
}

/// The frames of a running function's callers.
pub(crate) struct CallersFrames {
    bytes: Range<usize>,
    on_this_thread: PhantomData<*const ()>,
}

impl CallersFrames {
    /// `local` is the address of one of that function's variables. It gives `None` for a coroutine
    /// or a signal handler that runs on a stack of its own, and where the bounds are not known.
    #[inline]
    pub(crate) fn above(local: usize) -> Option<Self> {
        thread_local! {
            static BOUNDS: Cell<Option<[usize; 2]>> = const { Cell::new(None) };
        }
        let [bottom, top] = BOUNDS.get().unwrap_or_else(bounds);
        BOUNDS.set(Some([bottom, top]));
        (bottom..top)
            .contains(&local)
            .then_some(Self { bytes: local..top, on_this_thread: PhantomData })
    }

    #[inline]
    fn hold(&self, start: usize, length: usize) -> bool {
        self.bytes.start <= start
            && start.checked_add(length).is_some_and(|end| end <= self.bytes.end)
    }

    #[inline]
    pub(crate) fn word_at(&self, address: usize) -> Option<usize> {
        let is_there =
            self.hold(address, size_of::<usize>()) && address.is_multiple_of(align_of::<usize>());
        // SAFETY: this part of the stack is mapped, and the read is only of a number.
        is_there.then(|| unsafe { ptr::with_exposed_provenance::<usize>(address).read_volatile() })
    }

    /// Whether each of these addresses has the word that is beside it.
    #[inline]
    pub(crate) fn has_words(&self, words: &[[usize; 2]]) -> bool {
        let Some(room) = self.bytes.len().checked_sub(size_of::<usize>()) else { return false };
        words.iter().all(|&[address, word]| {
            let place = ptr::with_exposed_provenance::<usize>(address);
            address.wrapping_sub(self.bytes.start) <= room
                && place.is_aligned()
                // SAFETY: as in `word_at`.
                && unsafe { place.read_volatile() } == word
        })
    }
}

/// Whether these bytes lie in the frames of this function's callers.
pub(super) fn is_in_callers_frames(start: usize, length: usize) -> bool {
    CallersFrames::above(ptr::from_ref(&start).addr()).is_some_and(|it| it.hold(start, length))
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn bounds() -> [usize; 2] {
    [0, 0]
}

#[cfg(any(target_os = "linux", target_os = "android"))]
#[cold]
fn bounds() -> [usize; 2] {
    let (mut attributes, mut bottom, mut size) =
        (std::mem::MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    [bottom.addr(), bottom.addr() + size]
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_this_threads_frames_count() {
        let (local, boxed) = ([0_u8; 8], Box::new([0_u8; 8]));
        let address = std::hint::black_box(local.as_ptr().addr());
        let ask = std::hint::black_box(is_in_callers_frames);
        assert!(ask(address, 8));
        assert!(!ask(address, 1 << 30) && !ask(address, usize::MAX));
        assert!(!ask(address - 0x10000, 8) && !ask(boxed.as_ptr().addr(), 8));
        assert!(!std::thread::spawn(move || ask(address, 8)).join().unwrap());
    }
}
