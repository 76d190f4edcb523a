//! Reading `/etc/ld.so.cache`.
//!
//! After a header, it has an entry for each library, with the offsets of its name and its path.
//! Until glibc 2.32 a table in an older format stood in front.

#![forbid(unsafe_code)]

use std::cmp::Ordering;
use std::ffi::{CStr, c_char};

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER: usize = 48;
const ENTRY: usize = 24;
/// Where an entry has its fields.
const NAME: usize = 4;
const PATH: usize = 8;
const PROCESSOR: usize = 16;
/// In that last field: the library lies in a sub-folder of `glibc-hwcaps`.
const IN_HWCAPS: u64 = 1 << 62;
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0\0";
const OLD_HEADER: usize = 16;
const OLD_ENTRY: usize = 12;

/// The paths for `name`, of every architecture, but not those in the sub-folders that glibc 2.37 dropped.
pub(super) fn paths_of<'a>(file: &'a [u8], name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let cache = past_old_table(file).filter(|cache| cache.starts_with(MAGIC)).unwrap_or_default();
    let (entries, _) = cache.get(HEADER..).unwrap_or_default().as_chunks::<ENTRY>();
    let entries = &entries[..entries.len().min(number_at(cache, MAGIC.len()).unwrap_or(0))];
    let text = move |entry: &[u8], field| {
        let text = number_at(entry, field).and_then(|offset| cache.get(offset..));
        text.and_then(|text| CStr::from_bytes_until_nul(text).ok()).unwrap_or_default().to_bytes()
    };
    let first = entries.partition_point(|entry| compare(text(entry, NAME), name).is_gt());
    let alike =
        entries[first..].iter().take_while(move |entry| compare(text(*entry, NAME), name).is_eq());
    let is_current = |entry: &&[u8; ENTRY]| {
        let processor = entry[PROCESSOR..].first_chunk().map_or(0, |it| u64::from_ne_bytes(*it));
        processor == 0 || processor & IN_HWCAPS != 0
    };
    alike
        .filter(is_current)
        .map(move |entry| text(entry, PATH))
        .filter(|path| path.starts_with(b"/"))
}

/// The entries descend in this order.
fn compare(one: &[u8], other: &[u8]) -> Ordering {
    // Most names begin alike, and keys are slow to make.
    let shared = one.iter().zip(other).take_while(|(a, b)| a == b && !a.is_ascii_digit()).count();
    sort_key(&one[shared..]).cmp(sort_key(&other[shared..]))
}

/// A run of digits counts as a number, and beats any other byte.
fn sort_key(name: &[u8]) -> impl Iterator<Item = (bool, i64)> {
    name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| match *run {
        [byte] if !byte.is_ascii_digit() => (false, (byte as c_char).into()),
        _ => (
            true,
            run.iter().fold(0_i64, |sum, digit| {
                sum.saturating_mul(10).saturating_add((digit - b'0').into())
            }),
        ),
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
    use std::collections::BTreeMap;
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
            let lines = listing.lines().filter(|line| !line.contains("hwcap: 0x"));
            let rows = lines.filter_map(|line| {
                Some((line.trim().split_once(' ')?.0, line.split_once(" => ")?.1))
            });
            let mut expected = BTreeMap::<_, Vec<_>>::new();
            rows.for_each(|(name, path)| expected.entry(name).or_default().push(path.as_bytes()));
            assert!(expected.contains_key("libc.so.6"));
            for (name, paths) in expected {
                assert_eq!(paths_of(&cache, name.as_bytes()).collect::<Vec<_>>(), paths, "{name}");
            }
            assert_eq!(paths_of(&cache, b"libc.so.").count(), 0);
        }
    }

    #[test]
    fn a_damaged_or_short_cache_gives_the_right_paths_or_fewer() {
        let (whole, _) = made_by_ldconfig("compat");
        let rng_seed = proptest::test_runner::RngSeed::Fixed(0x00C1_0C15);
        let config = ProptestConfig { rng_seed, failure_persistence: None, ..Default::default() };
        proptest!(config, |(at in 0..16_usize, byte: u8, length in 0..whole.len())| {
            let mut cache = whole.clone();
            cache[at] = byte;
            for path in paths_of(&cache[..length], b"libc.so.6") {
                prop_assert!(paths_of(&whole, b"libc.so.6").any(|right| right == path));
            }
        });
    }
}
