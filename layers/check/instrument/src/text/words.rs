//! Cutting C into tokens. Each mark of punctuation is one of its own.

use std::ops::Range;

/// Bytes of a text.
pub(crate) type Span = Range<usize>;

pub(crate) fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit() && is_in_name(first))
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

/// Without comments, and with each line break.
fn with_breaks(text: &str) -> impl Iterator<Item = Span> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[at..];
            let first = rest.chars().next()?;
            let (length, is_token) = match first {
                '/' if rest.starts_with("//") => (rest.find('\n'), false),
                '/' if rest.starts_with("/*") => (rest[2..].find("*/").map(|end| end + 4), false),
                '"' | '\'' => (literal_length(rest), true),
                _ if is_in_name(first) => (rest.find(|it| !is_in_name(it)), true),
                '\u{feff}' => (Some(first.len_utf8()), false),
                _ => (Some(first.len_utf8()), first == '\n' || !first.is_whitespace()),
            };
            let span = at..at + length.unwrap_or(rest.len());
            at = span.end;
            if is_token {
                return Some(span);
            }
        }
    })
}

/// One that is not closed ends with its line.
fn literal_length(text: &str) -> Option<usize> {
    let (bytes, mut is_escaped) = (text.as_bytes(), false);
    for (index, &byte) in bytes.iter().enumerate().skip(1) {
        if byte == b'\n' {
            return Some(index);
        } else if byte == bytes[0] && !is_escaped {
            return Some(index + 1);
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    None
}

pub(crate) fn spans(text: &str) -> Vec<Span> {
    with_breaks(text).filter(|span| &text[span.clone()] != "\n").collect()
}

pub(crate) fn all(text: &str) -> Vec<&str> {
    spans(text).into_iter().map(|span| &text[span]).collect()
}

/// The words of each, after its `#`.
pub(crate) fn directives(text: &str) -> Vec<Vec<&str>> {
    let words = Vec::from_iter(with_breaks(text).map(|span| &text[span]));
    let lines = words.split(|&word| word == "\n");
    lines.filter_map(|line| Some(line.strip_prefix(&["#"])?.to_vec())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn comments_and_spaces_change_nothing(
            words in prop::collection::vec(r#"[a-z_é]{1,3}|[\[\]{}(),;]|"(\\"|\\\\|/\*|')*""#, 0..12),
            gap in r#"( |\r\n|\t|/\* "\n\*/|// '\n){1,2}"#,
        ) {
            let text = words.join(&gap);
            prop_assert_eq!(all(&text), words);
        }

        #[test]
        fn the_tokens_of_any_text_are_in_order(text in r#"([/*"'\\\n]|\PC){0,24}"#) {
            let spans = spans(&text);
            prop_assert!(spans.iter().all(|span| !text[span.clone()].is_empty()));
            prop_assert!(spans.is_sorted_by(|one, next| one.end <= next.start));
        }
    }
}
