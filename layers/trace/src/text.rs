//! Values as people read them.

#![forbid(unsafe_code)]

use std::fmt::{self, Display, Write};

use crate::api::Names;
use crate::generated::constants::{ENUMERANTS, STATUSES};

/// Nanoseconds, in the unit that suits them.
pub(crate) fn duration(nanoseconds: u64) -> impl Display {
    fmt::from_fn(move |f| {
        let (unit, name) = match nanoseconds {
            ..1_000 => return write!(f, "{nanoseconds} ns"),
            1_000..1_000_000 => (1_000, "us"),
            1_000_000..1_000_000_000 => (1_000_000, "ms"),
            _ => (1_000_000_000, "s"),
        };
        write!(f, "{}.{:02} {name}", nanoseconds / unit, nanoseconds % unit * 100 / unit)
    })
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn status(code: i32) -> impl Display {
    fmt::from_fn(move |f| match STATUSES.of(code.into()) {
        Some(name) => f.write_str(name),
        None => write!(f, "error {code}"),
    })
}

pub(crate) fn enumerant(value: u64) -> impl Display {
    fmt::from_fn(move |f| match ENUMERANTS.of(value.cast_signed()) {
        Some(name) => f.write_str(name),
        None => write!(f, "{value:#x}"),
    })
}

/// `A|B`, and then the bits that have no name.
pub(crate) fn flags(names: &Names, value: u64) -> impl Display {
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

/// Adds someone else's lines, indented so that none can pass for a call or steer a terminal.
pub(crate) fn push_block(out: &mut String, title: &str, text: &str) {
    _ = writeln!(out, "  {title}");
    for line in text.trim_end().lines() {
        out.push_str("    ");
        for character in line.chars() {
            if character.is_control() && character != '\t' {
                out.extend(character.escape_debug());
            } else {
                out.push(character);
            }
        }
        out.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generated::constants::{DEVICE_TYPES, MEM_FLAGS};

    #[test]
    fn durations_change_unit_at_each_thousand() {
        let shown =
            [999, 1_000, 999_999, 1_050_000, 61_000_000_000].map(|ns| duration(ns).to_string());
        assert_eq!(shown, ["999 ns", "1.00 us", "999.99 us", "1.05 ms", "61.00 s"]);
    }

    #[test]
    fn no_bit_is_lost() {
        assert_eq!(flags(&MEM_FLAGS, 0).to_string(), "0");
        assert_eq!(flags(&MEM_FLAGS, 1 << 63).to_string(), "0x8000000000000000");
        assert_eq!(flags(&MEM_FLAGS, 1 << 40 | 4).to_string(), "CL_MEM_READ_ONLY|0x10000000000");
        assert_eq!(flags(&DEVICE_TYPES, 0xFFFF_FFFF).to_string(), "CL_DEVICE_TYPE_ALL");
    }

    #[test]
    fn a_block_cannot_steer_the_terminal() {
        let mut out = String::new();
        push_block(&mut out, "log:", "a\x1b[2J\r\n[1 t1] b\n\n");
        assert_eq!(out, "  log:\n    a\\u{1b}[2J\n    [1 t1] b\n");
    }
}
