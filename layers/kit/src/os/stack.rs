//! The part of this thread's stack that is in use, which can be read without asking the system.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

/// Whether these bytes lie in the frames of this function's callers.
pub(super) fn is_in_callers_frames(start: usize, length: usize) -> bool {
    thread_local! {
        static BOUNDS: Cell<Option<[usize; 2]>> = const { Cell::new(None) };
    }
    let [bottom, top] = BOUNDS.get().unwrap_or_else(bounds);
    BOUNDS.set(Some([bottom, top]));
    // A coroutine or a signal handler may be running on a stack of its own.
    let here = ptr::from_ref(&bottom).addr();
    bottom <= here && here <= start && start.checked_add(length).is_some_and(|end| end <= top)
}

#[cold]
fn bounds() -> [usize; 2] {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    [bottom.addr(), bottom.addr() + size]
}

#[cfg(test)]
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
