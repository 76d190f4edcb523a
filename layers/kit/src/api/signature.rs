//! From a C function's arguments to an array of words, and back.
//!
//! Every function here may be unwound through, and holds nothing to drop. So a `pthread_cancel`
//! that acts inside the driver passes through the layer as it would through C.

use std::ffi::c_void;
use std::mem::transmute;

use super::description::MOST_PARAMS;

/// A call's arguments, each widened to 64 bits. Those beyond its last are of no meaning.
pub(crate) type Words = [u64; MOST_PARAMS];

/// Calls the function at an address. See [`Signature::invoke`].
pub(crate) type Invoker = unsafe fn(*mut c_void, &Words) -> u64;

/// An integer that arguments or results are passed as.
pub(crate) trait Integer: Copy {
    fn widen(self) -> u64;
    fn narrow(word: u64) -> Self;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Integer for $integer {
            #[inline(always)]
            fn widen(self) -> u64 {
                self as u64
            }
            #[inline(always)]
            fn narrow(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}
integers!(i32, u32, u64, usize);

impl Integer for () {
    fn widen(self) -> u64 {
        0
    }
    fn narrow(_: u64) -> Self {}
}

/// What an entry point hands its call to.
pub(crate) trait Receiver {
    /// `caller` is the return address, or 0 if that is unknown. `forward` passes the same
    /// arguments to the function at an address.
    ///
    /// # Safety
    /// `words` are the arguments of a call that the program has made to the receiver's function.
    unsafe fn receive<const N: usize>(
        words: [u64; N],
        caller: usize,
        forward: impl FnOnce(*mut c_void) -> u64,
    ) -> u64;
}

/// The type of a function, such as `fn(usize, u32) -> i32`.
pub(crate) trait Signature {
    /// # Safety
    /// `target` has this signature, and `words` keep its contract.
    unsafe fn invoke(target: *mut c_void, words: &Words) -> u64;

    /// A C function of this signature that hands its calls to `T`.
    fn entry<T: Receiver>() -> *mut c_void;
}

/// Is shown each function's signature, with its number.
pub(crate) trait Visitor {
    fn slot<S: Signature, const FUNCTION: usize>(&mut self);
    fn extension<S: Signature, const FUNCTION: usize>(&mut self);
}

macro_rules! signature {
    ($($argument:ident: $A:ident),*) => {
        impl<R: Integer, $($A: Integer),*> Signature for fn($($A),*) -> R {
            unsafe fn invoke(target: *mut c_void, words: &Words) -> u64 {
                let [$($argument,)* ..] = *words;
                // SAFETY: `target` has this signature, and the words are arguments for it.
                unsafe {
                    let target = transmute::<*mut c_void, unsafe extern "system-unwind" fn($($A),*) -> R>(target);
                    target($($A::narrow($argument)),*).widen()
                }
            }

            fn entry<T: Receiver>() -> *mut c_void {
                unsafe extern "system-unwind" fn entry<T: Receiver, R: Integer, $($A: Integer),*>(
                    $($argument: $A,)*
                    #[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))] caller: f64,
                ) -> R {
                    let caller = cfg_select! {
                        all(unix, any(target_arch = "x86_64", target_arch = "aarch64")) => caller.to_bits() as usize,
                        _ => 0,
                    };
                    // SAFETY: only the program calls an entry point, and a receiver forwards only
                    // to the same function of the layer or driver beneath.
                    R::narrow(unsafe {
                        T::receive([$($argument.widen()),*], caller, |target| {
                            transmute::<*mut c_void, unsafe extern "system-unwind" fn($($A),*) -> R>(target)($($argument),*).widen()
                        })
                    })
                }

                // Stable Rust cannot name its return address. OpenCL passes nothing in the
                // floating-point registers, so a trampoline adds it there as one more argument.
                cfg_select! {
                    all(unix, any(target_arch = "x86_64", target_arch = "aarch64")) => {
                        #[unsafe(naked)]
                        unsafe extern "C" fn trampoline<T: Receiver, R: Integer, $($A: Integer),*>() {
                            #[cfg(target_arch = "x86_64")]
                            std::arch::naked_asm!("movq xmm0, [rsp]", "jmp {}", sym entry::<T, R, $($A),*>);
                            #[cfg(target_arch = "aarch64")]
                            std::arch::naked_asm!("fmov d0, x30", "b {}", sym entry::<T, R, $($A),*>);
                        }
                        trampoline::<T, R, $($A),*> as *mut c_void
                    }
                    _ => { entry::<T, R, $($A),*> as *mut c_void }
                }
            }
        }
    };
}

/// Each number of parameters, from that of the list down to none.
macro_rules! signatures {
    () => { signature!(); };
    ($first:ident: $First:ident $(, $argument:ident: $A:ident)*) => {
        signature!($first: $First $(, $argument: $A)*);
        signatures!($($argument: $A),*);
    };
}
signatures!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L, m: M, n: N, o: O, p: P);
