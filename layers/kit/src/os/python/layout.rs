//! Where each version of CPython keeps what a stack needs, on 64-bit systems.
//!
//! The numbers are offsets in its structures, from `cpython/` and `internal/` among its headers.

/// `ob_type` of any object.
pub(super) const TYPE: usize = 8;
/// The length of a `bytes` or a `str`.
pub(super) const LENGTH: usize = 16;
/// `ob_sval` of a `bytes`.
pub(super) const BYTES: usize = 32;
/// `state` of a `str`.
pub(super) const TEXT_STATE: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The pointers that lead from a thread's state to its current frame.
    pub(super) to_frame: &'static [usize],
    /// These three are of a frame.
    pub(super) caller: usize,
    pub(super) code: usize,
    pub(super) instruction: Instruction,
    /// These four are of a code object.
    pub(super) file: usize,
    pub(super) name: usize,
    pub(super) first_line: usize,
    pub(super) line_table: usize,
    /// Where the characters of a `str` begin: if all are ASCII, and otherwise.
    pub(super) characters: [usize; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Instruction {
    /// An `int` that counts units of so many bytes.
    Index { at: usize, unit: i32 },
    /// A pointer into the code object, whose instructions begin at `first`.
    Pointer { at: usize, first: usize },
}

const V9: Layout = Layout {
    to_frame: &[24],
    caller: 24,
    code: 32,
    instruction: Instruction::Index { at: 104, unit: 1 },
    file: 104,
    name: 112,
    first_line: 40,
    line_table: 120,
    characters: [48, 72],
};

const V10: Layout = Layout { instruction: Instruction::Index { at: 96, unit: 2 }, ..V9 };

const V11: Layout = Layout {
    to_frame: &[56, 8],
    caller: 48,
    instruction: Instruction::Pointer { at: 56, first: 184 },
    file: 112,
    name: 120,
    first_line: 72,
    line_table: 136,
    ..V10
};

const V12: Layout = Layout {
    to_frame: &[56, 0],
    caller: 8,
    code: 0,
    instruction: Instruction::Pointer { at: 56, first: 192 },
    first_line: 68,
    characters: [40, 56],
    ..V11
};

const V13: Layout =
    Layout { to_frame: &[72], instruction: Instruction::Pointer { at: 56, first: 200 }, ..V12 };

const V14: Layout = Layout { instruction: Instruction::Pointer { at: 56, first: 208 }, ..V13 };

impl Layout {
    /// `version` is what `Py_GetVersion` gives. Pre-releases and builds without the GIL differ.
    pub(super) fn of(version: &str) -> Option<Self> {
        if size_of::<usize>() != 8
            || cfg!(target_endian = "big")
            || version.contains("free-threading")
        {
            return None;
        }
        let number = version.split([' ', '+']).next()?;
        let (minor, patch) = number.strip_prefix("3.")?.split_once('.')?;
        if patch.contains(['a', 'b']) {
            return None;
        }
        [V9, V10, V11, V12, V13, V14].get(minor.parse::<usize>().ok()?.checked_sub(9)?).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn only_known_builds_have_a_layout() {
        for version in ["3.9.23 | packaged by conda-forge", "3.11.0rc1 (main)", "3.14.1+ (main)"] {
            assert!(Layout::of(version).is_some(), "{version}");
        }
        for version in [
            "3.8.10 (default)",
            "3.15.0 (main)",
            "3.14.0a1",
            "3.14.0 free-threading build",
            "2.7.18",
            "",
        ] {
            assert!(Layout::of(version).is_none(), "{version}");
        }
    }
}
