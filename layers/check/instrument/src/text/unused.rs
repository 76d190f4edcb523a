//! Finding the functions that no kernel reaches. Headers bring thousands, and clang's tree of them
//! would take gigabytes.

use std::collections::HashMap;

use super::words::{Span, is_name};

/// Their spans among the `words`.
pub(super) fn functions(words: &[&str]) -> Vec<Span> {
    let (mut unreached, mut reached) = (HashMap::<&str, Vec<Span>>::new(), Vec::new());
    for (name, span) in definitions(words) {
        match words[span.clone()].iter().any(|word| word.trim_matches('_').starts_with("kernel")) {
            true => reached.push(span),
            false => unreached.entry(name).or_default().push(span),
        }
    }
    while let Some(span) = reached.pop() {
        reached.extend(words[span].iter().filter_map(|word| unreached.remove(word)).flatten());
    }
    unreached.into_values().flatten().collect()
}

/// It misses an odd one, which then stays.
fn definitions<'a>(words: &[&'a str]) -> Vec<(&'a str, Span)> {
    let (mut found, mut depth) = (Vec::new(), 0);
    let (mut start, mut name, mut is_plain) = (0, None, true);
    for (index, &word) in words.iter().enumerate() {
        let before = index.checked_sub(1).map_or("", |index| words[index]);
        match (word, depth) {
            ("(", 0) if is_name(before) && !before.starts_with("__attribute") => {
                is_plain &= name.replace(before).is_none();
            }
            ("=", 0) => is_plain = false,
            ("{", 0) => is_plain &= before == ")" && name.is_some(),
            _ => {}
        }
        depth +=
            i32::from(matches!(word, "(" | "{" | "[")) - i32::from(matches!(word, ")" | "}" | "]"));
        let ends_function = word == "}" && is_plain;
        if depth == 0 && (ends_function || word == ";") {
            found.extend(name.filter(|_| ends_function).map(|name| (name, start..index + 1)));
            (start, name, is_plain) = (index + 1, None, true);
        } else if depth == 0 && word == "}" && name.is_some() {
            // What an odd function calls cannot be told from the rest.
            return Vec::new();
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::words;

    fn unused(text: &str) -> Vec<String> {
        let words = words::all(text);
        functions(&words).into_iter().map(|span| words[span].concat()).collect()
    }

    #[test]
    fn only_a_function_that_nothing_reaches_goes() {
        let text = "struct __attribute__((packed)) { int a; } s; constant int t[] = { 1 };
            int a() { return 1; } int b() { return a(); } int c() { return b(); }
            __kernel void k() { b(); }";
        assert_eq!(unused(text), ["intc(){returnb();}"]);
    }

    #[test]
    fn nothing_goes_beside_a_function_that_is_not_understood() {
        assert!(unused("int a() {} kernel_exec(64, int) void k() { a(); }").is_empty());
    }
}
