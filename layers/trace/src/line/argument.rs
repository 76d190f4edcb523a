//! A kernel's argument as a value of its declared type.

use std::fmt::{Debug, Write};

use clmux_kit::In;

/// Appends `[2.0]`, or `[1, 2]` for a vector. It appends nothing and gives `None` unless
/// `declaration` is that of a scalar or a vector of OpenCL C with the size of `bytes`.
pub(super) fn push_typed(text: &mut String, declaration: &str, bytes: In<'_, u8>) -> Option<()> {
    const LARGEST: usize = 128;
    let (type_name, _) = declaration.split_once(' ')?;
    let scalar = type_name.trim_end_matches(|it: char| it.is_ascii_digit());
    let width = match &type_name[scalar.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|it| [2, 3, 4, 8, 16].contains(it))?,
    };
    let bytes = bytes.take(LARGEST + 1).to_vec()?;
    match scalar {
        "char" => push_items(text, &bytes, width, i8::from_ne_bytes),
        "uchar" => push_items(text, &bytes, width, u8::from_ne_bytes),
        "short" => push_items(text, &bytes, width, i16::from_ne_bytes),
        "ushort" => push_items(text, &bytes, width, u16::from_ne_bytes),
        "int" => push_items(text, &bytes, width, i32::from_ne_bytes),
        "uint" => push_items(text, &bytes, width, u32::from_ne_bytes),
        "long" => push_items(text, &bytes, width, i64::from_ne_bytes),
        "ulong" => push_items(text, &bytes, width, u64::from_ne_bytes),
        "float" => push_items(text, &bytes, width, f32::from_ne_bytes),
        "double" => push_items(text, &bytes, width, f64::from_ne_bytes),
        _ => None,
    }
}

fn push_items<const N: usize, T: Debug>(
    text: &mut String,
    bytes: &[u8],
    width: usize,
    read: fn([u8; N]) -> T,
) -> Option<()> {
    // A vector of three has the room of four.
    if bytes.len() != N * width.next_power_of_two() {
        return None;
    }
    let items = Vec::from_iter(bytes.as_chunks().0.iter().take(width).copied().map(read));
    write!(text, "{items:?}").ok()
}
