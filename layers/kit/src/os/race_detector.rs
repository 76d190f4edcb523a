//! ThreadSanitizer, in a program that was built with it.
//!
//! It sees a layer's `malloc`, `memcpy` and `write`, but not the locks between them, and so would
//! report races that are not there. It is told to ignore a thread while a layer's code runs.

use std::sync::OnceLock;

use super::system::global_symbol;

type Annotate = unsafe extern "C" fn(file: *const std::ffi::c_char, line: std::ffi::c_int);

/// They begin and end the ignoring, of reads too.
static ANNOTATIONS: OnceLock<[Annotate; 2]> = OnceLock::new();

pub(crate) fn find() {
    let names = [c"AnnotateIgnoreWritesBegin", c"AnnotateIgnoreWritesEnd", c"__tsan_init"];
    if let [Some(begin), Some(end), Some(_)] = names.map(global_symbol) {
        // SAFETY: the sanitizer's runtime gives these names this type.
        ANNOTATIONS.get_or_init(|| unsafe { [begin.cast(), end.cast()] });
    }
}

#[inline(always)]
pub(crate) fn look_away() {
    annotate(0);
}

#[inline(always)]
pub(crate) fn look_again() {
    annotate(1);
}

#[inline(always)]
fn annotate(which: usize) {
    if let Some(annotations) = ANNOTATIONS.get() {
        // SAFETY: it takes a place in the source, which it only shows.
        unsafe { annotations[which](c"".as_ptr(), 0) };
    }
}
