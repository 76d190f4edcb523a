//! Constants by their names.

#![forbid(unsafe_code)]

use std::fmt::{self, Display, Write};

pub use super::description::Names;
pub use crate::generated::constants::*;

/// `CL_INVALID_VALUE`, or `error -9999` for a code that has no name.
pub fn status(code: i32) -> impl Display {
    fmt::from_fn(move |f| match STATUSES.of(code.into()) {
        Some(name) => f.write_str(name),
        None => write!(f, "error {code}"),
    })
}

/// The name of a query, a property or a mode, or else its number.
pub fn enumerant(value: u64) -> impl Display {
    fmt::from_fn(move |f| match ENUMERANTS.of(value.cast_signed()) {
        Some(name) => f.write_str(name),
        None => write!(f, "{value:#x}"),
    })
}

/// `A|B`, and then the bits that have no name.
pub fn flags(names: &Names, value: u64) -> impl Display {
    fmt::from_fn(move |f| {
        let (mut rest, mut separator) = (value, "");
        if let Some(name) = names.of(value.cast_signed()) {
            return f.write_str(name);
        }
        for &(bit, name) in names.0.iter().filter(|(bit, _)| bit.count_ones() == 1) {
            if rest & bit.cast_unsigned() != 0 {
                write!(f, "{separator}{name}")?;
                (rest, separator) = (rest & !bit.cast_unsigned(), "|");
            }
        }
        match (value, rest) {
            (0, _) => f.write_char('0'),
            (_, 0) => Ok(()),
            _ => write!(f, "{separator}{rest:#x}"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bit_is_lost() {
        assert_eq!(flags(&MEM_FLAGS, 0).to_string(), "0");
        assert_eq!(flags(&MEM_FLAGS, 1 << 63).to_string(), "0x8000000000000000");
        assert_eq!(flags(&MEM_FLAGS, 1 << 40 | 4).to_string(), "CL_MEM_READ_ONLY|0x10000000000");
        assert_eq!(flags(&DEVICE_TYPES, 0xFFFF_FFFF).to_string(), "CL_DEVICE_TYPE_ALL");
    }
}
