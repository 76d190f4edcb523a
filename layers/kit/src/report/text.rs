//! Pieces of text that reports have in common.

#![forbid(unsafe_code)]

use std::fmt::Write;

pub use clmux_os::escaped;

/// `1 byte`, or `2 bytes`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Adds someone else's lines, indented so that none can pass for a record or steer a terminal.
pub fn push_block(out: &mut String, title: &str, text: &str) {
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

    #[test]
    fn a_block_cannot_steer_the_terminal() {
        let mut out = String::new();
        push_block(&mut out, "log:", "a\x1b[2J\r\n[1 t1] b\n\n");
        assert_eq!(out, "  log:\n    a\\u{1b}[2J\n    [1 t1] b\n");
    }
}
