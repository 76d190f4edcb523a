//! The Python frames of the calling thread.
//!
//! They are read without the interpreter's lock, which the caller may or may not hold, so that
//! taking it could deadlock. A thread's own frames cannot change while it is in a call of ours.

mod layout;

use std::ffi::{CStr, c_char, c_int};
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use rustc_hash::FxBuildHasher;

use super::memory::copy_if_readable;
use super::system::global_symbol;
use layout::{BYTES, Instruction, LENGTH, Layout, TEXT_STATE, TYPE};

/// The CPython that this process runs.
pub(crate) struct Interpreter {
    layout: Layout,
    is_initialized: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> usize,
    line_at: unsafe extern "C" fn(usize, c_int) -> c_int,
    code_type: usize,
    text_type: usize,
    bytes_type: usize,
    /// Whether the layout has once led to objects of the right types. Until then, the system
    /// checks each read.
    is_proven: AtomicBool,
}

/// A function that is running on this thread. It must not outlast the call that it is making.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    python: &'a Interpreter,
    address: usize,
    on_this_thread: PhantomData<*const ()>,
}

/// How far such a function has got.
pub(crate) struct Position<'a> {
    python: &'a Interpreter,
    code: usize,
    /// In bytes.
    instruction: c_int,
    first_line: c_int,
    line_table: &'a [u8],
    file: Text<'a>,
    name: Text<'a>,
}

/// The contents of a `str`.
#[derive(Hash)]
struct Text<'a> {
    /// The bytes of each character.
    width: usize,
    bytes: &'a [u8],
}

impl Interpreter {
    /// `None` if there is none, or none whose structures are known.
    pub(crate) fn find() -> Option<Self> {
        // SAFETY: these are CPython's functions, with the types that all its versions give them.
        // Its version is a C string that lasts.
        unsafe {
            let version: unsafe extern "C" fn() -> *const c_char =
                global_symbol(c"Py_GetVersion")?.cast();
            Some(Self {
                layout: Layout::of(&CStr::from_ptr(version()).to_string_lossy())?,
                is_initialized: global_symbol(c"Py_IsInitialized")?.cast(),
                thread_state: global_symbol(c"PyGILState_GetThisThreadState")?.cast(),
                line_at: global_symbol(c"PyCode_Addr2Line")?.cast(),
                code_type: global_symbol(c"PyCode_Type")?.address(),
                text_type: global_symbol(c"PyUnicode_Type")?.address(),
                bytes_type: global_symbol(c"PyBytes_Type")?.address(),
                is_proven: false.into(),
            })
        }
    }

    /// The innermost frame, if this thread is running Python.
    pub(crate) fn top(&self) -> Option<Frame<'_>> {
        // SAFETY: neither needs the lock. At its end the interpreter frees other threads' states,
        // but first says that it is no longer initialised.
        let mut address = unsafe { ((self.is_initialized)() != 0).then(|| (self.thread_state)()) }?;
        for &offset in self.layout.to_frame {
            address = self.word(address, offset)?;
        }
        self.frame_at(address)
    }

    fn frame_at(&self, address: usize) -> Option<Frame<'_>> {
        (address != 0).then_some(Frame { python: self, address, on_this_thread: PhantomData })
    }

    /// A member of one of this thread's structures.
    #[inline(always)]
    fn read<const N: usize>(&self, structure: usize, offset: usize) -> Option<[u8; N]> {
        if structure < 4096 || !structure.is_multiple_of(size_of::<usize>()) {
            return None;
        }
        let address = structure.checked_add(offset)?;
        if !self.is_proven.load(Relaxed) {
            return read_checked(address);
        }
        // SAFETY: the layout is right, and the running frames keep alive all that they lead to.
        Some(unsafe { ptr::with_exposed_provenance::<[u8; N]>(address).read() })
    }

    #[inline(always)]
    fn word(&self, structure: usize, offset: usize) -> Option<usize> {
        self.read(structure, offset).map(usize::from_ne_bytes)
    }

    fn int(&self, structure: usize, offset: usize) -> Option<c_int> {
        self.read(structure, offset).map(c_int::from_ne_bytes)
    }

    /// A member that points to an object of this type.
    fn object(&self, structure: usize, offset: usize, of_type: usize) -> Option<usize> {
        // Since 3.14, the low bits of a frame's reference are flags.
        let object = self.word(structure, offset)? & !3;
        (self.word(object, TYPE)? == of_type).then_some(object)
    }

    fn bytes(&self, structure: usize, offset: usize) -> Option<&[u8]> {
        let object = self.object(structure, offset, self.bytes_type)?;
        let start = ptr::with_exposed_provenance(object + BYTES);
        // SAFETY: a `bytes` has that many there, and never changes.
        Some(unsafe { slice::from_raw_parts(start, self.word(object, LENGTH)?) })
    }

    fn text(&self, structure: usize, offset: usize) -> Option<Text<'_>> {
        let object = self.object(structure, offset, self.text_type)?;
        let [state] = self.read(object, TEXT_STATE)?;
        let (width, is_compact, is_ascii) = (state >> 2 & 7, state & 0x20 != 0, state & 0x40 != 0);
        if !is_compact || !matches!(width, 1 | 2 | 4) {
            return None;
        }
        let start = object + self.layout.characters[usize::from(!is_ascii)];
        let length = self.word(object, LENGTH)?.checked_mul(width.into())?;
        // SAFETY: a compact `str` has its characters there, and they never change.
        let bytes = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(start), length) };
        Some(Text { width: width.into(), bytes })
    }
}

#[cold]
fn read_checked<const N: usize>(address: usize) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    copy_if_readable(address, &mut bytes).then_some(bytes)
}

impl<'a> Frame<'a> {
    pub(crate) fn caller(self) -> Option<Self> {
        // Only a frame that has made sense is followed, so a wrong layout cannot lead in a circle.
        let is_proven = self.python.is_proven.load(Relaxed);
        let caller =
            self.python.word(self.address, self.python.layout.caller).filter(|_| is_proven);
        self.python.frame_at(caller?)
    }

    /// `None` for the frames that the interpreter puts where C calls Python.
    pub(crate) fn position(self) -> Option<Position<'a>> {
        let (python, layout) = (self.python, &self.python.layout);
        let code = python.object(self.address, layout.code, python.code_type)?;
        let instruction = match layout.instruction {
            Instruction::Index { at, unit } => python.int(self.address, at)?.checked_mul(unit)?,
            Instruction::Pointer { at, first } => {
                python.word(self.address, at)?.checked_sub(code + first)?.try_into().ok()?
            }
        };
        let position = Position {
            python,
            code,
            instruction,
            first_line: python.int(code, layout.first_line)?,
            line_table: python.bytes(code, layout.line_table)?,
            file: python.text(code, layout.file)?,
            name: python.text(code, layout.name)?,
        };
        if !python.is_proven.load(Relaxed) {
            python.is_proven.store(true, Relaxed);
        }
        (position.file.bytes != b"<shim>").then_some(position)
    }
}

impl Position<'_> {
    /// It goes by contents, since a new code object often gets the address of a freed one.
    pub(crate) fn fingerprint(&self) -> u64 {
        let Self { instruction, first_line, line_table, file, name, .. } = self;
        FxBuildHasher.hash_one((file, name, line_table, first_line, instruction))
    }

    pub(crate) fn function(&self) -> String {
        self.name.decoded()
    }

    pub(crate) fn file(&self) -> String {
        self.file.decoded()
    }

    /// It takes time in proportion to the function's length.
    pub(crate) fn line(&self) -> u32 {
        // SAFETY: the code object is alive, and this only reads its table of lines.
        let line = unsafe { (self.python.line_at)(self.code, self.instruction) };
        line.try_into().unwrap_or(self.first_line.cast_unsigned())
    }
}

impl Text<'_> {
    fn decoded(&self) -> String {
        let character = |bytes: &[u8]| {
            let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte));
            char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        self.bytes.chunks(self.width).map(character).collect()
    }
}
