//! Reading `/etc/ld.so.cache`.
//!
//! After a header, it has an entry for each library, with the offsets of its name and its path.
//! Until glibc 2.32 a table in an older format stood in front.

#![forbid(unsafe_code)]

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER: usize = 48;
const ENTRY: usize = 24;
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0\0";
const OLD_HEADER: usize = 16;
const OLD_ENTRY: usize = 12;

/// The paths for `name`, of every architecture, but not those for particular processors.
pub(super) fn paths_of<'a>(file: &'a [u8], name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let cache = past_old_table(file).filter(|cache| cache.starts_with(MAGIC)).unwrap_or_default();
    let entries = cache.get(HEADER..).unwrap_or_default().chunks_exact(ENTRY);
    entries.take(number_at(cache, MAGIC.len()).unwrap_or(0)).filter_map(move |entry| {
        let text_at = |field| cache.get(number_at(entry, field)?..);
        let is_named = text_at(4)?.strip_prefix(name)?.starts_with(&[0]);
        let is_for_any_processor = entry[16..] == [0; 8];
        text_at(8)?.split(|&byte| byte == 0).next().filter(|_| is_named && is_for_any_processor)
    })
}

fn past_old_table(file: &[u8]) -> Option<&[u8]> {
    if !file.starts_with(OLD_MAGIC) {
        return Some(file);
    }
    let end = number_at(file, OLD_MAGIC.len())?.checked_mul(OLD_ENTRY)?.checked_add(OLD_HEADER)?;
    file.get(end.checked_next_multiple_of(align_of::<u64>())?..)
}

fn number_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;

    /// The machine's libraries, in a cache of this format, and what `ldconfig` reads from that.
    fn made_by_ldconfig(format: &str) -> (Vec<u8>, String) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("cache");
        let ldconfig = |words: &[&str]| {
            let output = Command::new("/sbin/ldconfig").arg("-C").arg(&file).args(words).output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        };
        ldconfig(&["-X", "-i", "-c", format]);
        (std::fs::read(&file).unwrap(), ldconfig(&["-p"]))
    }

    #[test]
    fn both_formats_are_read_as_ldconfig_reads_them() {
        for format in ["new", "compat"] {
            let (cache, listing) = made_by_ldconfig(format);
            let lines = listing.lines().filter(|line| line.trim().starts_with("libc.so.6 "));
            let expected: Vec<_> =
                lines.map(|line| line.split_once(" => ").unwrap().1.as_bytes()).collect();
            assert!(!expected.is_empty());
            assert_eq!(paths_of(&cache, b"libc.so.6").collect::<Vec<_>>(), expected);
            assert_eq!(paths_of(&cache, b"libc.so.").count(), 0);
        }
    }

    #[test]
    fn a_damaged_cache_never_gives_a_path_that_it_does_not_hold() {
        let (whole, _) = made_by_ldconfig("compat");
        let rng_seed = proptest::test_runner::RngSeed::Fixed(0x00C1_0C15);
        let config = ProptestConfig { rng_seed, failure_persistence: None, ..Default::default() };
        proptest!(config, |(at in 0..16_usize, byte: u8, length in 0..whole.len())| {
            let mut cache = whole.clone();
            cache[at] = byte;
            for path in paths_of(&cache[..length], b"libc.so.6") {
                prop_assert!(path.is_empty() || path.starts_with(b"/"));
            }
        });
    }
}
