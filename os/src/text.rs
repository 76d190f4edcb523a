//! Other people's text, made safe to print.

#![forbid(unsafe_code)]

use std::fmt::Display;

/// `text` with its control characters escaped, so that no name can forge a line or steer a terminal.
pub fn escaped(text: impl Display) -> String {
    let mut line = String::new();
    push_escaped(&mut line, &text.to_string());
    line
}

/// Appends what [`escaped`] would give.
pub fn push_escaped(line: &mut String, text: &str) {
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
}
