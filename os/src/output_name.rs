//! The names of files that many processes write at once.

#![forbid(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};

use crate::ranks::rank;

/// The files that exist, and that `pattern` could have been expanded to by any process and rank.
pub fn expansions_of(pattern: &Path) -> Vec<PathBuf> {
    let name = pattern.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let Some(Ok(entries)) = pattern.parent().map(fs::read_dir) else { return Vec::new() };
    let fits =
        |entry: &fs::DirEntry| entry.file_name().to_str().is_some_and(|it| is_expansion(name, it));
    entries.flatten().filter(fits).map(|entry| entry.path()).collect()
}

fn is_expansion(pattern: &str, name: &str) -> bool {
    // With each run of digits as one zero.
    let shape = |text: &str| {
        let mut shape =
            Vec::from_iter(text.chars().map(|it| if it.is_ascii_digit() { '0' } else { it }));
        shape.dedup_by(|one, other| (*one, *other) == ('0', '0'));
        shape
    };
    shape(&expand(pattern, 0, 0)) == shape(name)
}

/// `pattern` with `%p` in its file's name replaced by `process`, `%r` by the rank or else 0, and
/// `%%` by a percent sign.
pub fn expand_file_name(pattern: &Path, process: u32) -> PathBuf {
    match pattern.file_name().and_then(|name| name.to_str()).filter(|name| name.contains('%')) {
        Some(name) => pattern.with_file_name(expand(name, process, rank().unwrap_or(0))),
        None => pattern.into(),
    }
}

fn expand(name: &str, process: u32, rank: u32) -> String {
    let (process, rank) = (process.to_string(), rank.to_string());
    let pieces = name.split("%%").map(|piece| piece.replace("%p", &process).replace("%r", &rank));
    pieces.collect::<Vec<_>>().join("%")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_mark_is_replaced_and_nothing_else(
            pieces in prop::collection::vec(prop::sample::select(&[
                ("%p", "41"), ("%r", "7"), ("%%", "%"), ("%x", "%x"), ("p", "p"), ("é.", "é."),
            ][..]), 0..8)
        ) {
            let (name, expected): (String, String) = pieces.into_iter().unzip();
            let longer = format!("{expected}x");
            prop_assert!(is_expansion(&name, &expected) && !is_expansion(&name, &longer));
            prop_assert_eq!(expand(&name, 41, 7), expected);
        }
    }
}
