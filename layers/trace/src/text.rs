//! Values as people read them.

use clmux_kit::text::counted;

/// Nanoseconds, in the unit that suits them.
pub(crate) fn duration(nanoseconds: u64) -> String {
    let mut text = String::new();
    push_duration(&mut text, nanoseconds);
    text
}

/// Appends what [`duration`] gives. Each line has one, and `write!` would cost ten times as much.
pub(crate) fn push_duration(text: &mut String, nanoseconds: u64) {
    let (unit, name) = match nanoseconds {
        ..1_000 => (1, " ns"),
        1_000..1_000_000 => (1_000, " us"),
        1_000_000..1_000_000_000 => (1_000_000, " ms"),
        _ => (1_000_000_000, " s"),
    };
    text.push_str(itoa::Buffer::new().format(nanoseconds / unit));
    if unit > 1 {
        text.push('.');
        text.extend(
            [10, 100].map(|part| char::from(b'0' + (nanoseconds / (unit / part) % 10) as u8)),
        );
    }
    text.push_str(name);
}

/// Appends what `{:#x}` gives, for the same reason.
pub(crate) fn push_hex(text: &mut String, number: u64) {
    let digits = number.max(1).ilog2() / 4 + 1;
    let mut rest = number << (64 - 4 * digits);
    text.push_str("0x");
    for _ in 0..digits {
        rest = rest.rotate_left(4);
        text.push(char::from(b"0123456789abcdef"[rest as usize % 16] & 0x7F));
    }
}

/// `5,000`
pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}

/// Bytes, in the decimal unit that suits them.
pub(crate) fn size(bytes: u64) -> String {
    let units =
        [(1_000_000_000_000, "TB"), (1_000_000_000, "GB"), (1_000_000, "MB"), (1_000, "kB")];
    match units.into_iter().find(|&(unit, _)| bytes >= unit) {
        None => counted(bytes, "byte"),
        Some((unit, name)) if bytes < 10 * unit => {
            format!("{}.{} {name}", bytes / unit, bytes % unit * 10 / unit)
        }
        Some((unit, name)) => format!("{} {name}", bytes / unit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_change_unit_at_each_thousand() {
        let shown = [999, 1_000, 999_999, 1_050_000, 61_000_000_000].map(duration);
        assert_eq!(shown, ["999 ns", "1.00 us", "999.99 us", "1.05 ms", "61.00 s"]);
    }

    #[test]
    fn sizes_and_counts_are_short_enough_to_read() {
        let shown = [1, 999, 1_000, 9_999_999, 20_480_000, u64::MAX].map(size);
        assert_eq!(shown, ["1 byte", "999 bytes", "1.0 kB", "9.9 MB", "20 MB", "18446744 TB"]);
        assert_eq!([999, 5_000, 1_002_003].map(grouped), ["999", "5,000", "1,002,003"]);
    }

    #[test]
    fn numbers_are_written_as_the_formatter_would() {
        for number in [0, 1, 15, 16, 0xabc0, u64::MAX] {
            let mut text = String::new();
            push_hex(&mut text, number);
            assert_eq!(text, format!("{number:#x}"));
        }
    }
}
