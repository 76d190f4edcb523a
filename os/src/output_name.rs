//! The names of files that many processes write at once.

#![forbid(unsafe_code)]

use std::env;
use std::path::{Path, PathBuf};

/// Where Open MPI, PMIx, MPICH and Intel MPI, MVAPICH, Cray's PALS and Slurm put the rank. An MPI
/// launcher inside a Slurm job knows better than Slurm, which comes last.
const RANK_VARIABLES: [&str; 6] = [
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "SLURM_PROCID",
];

/// This process's rank, if a launcher of parallel jobs has given it one.
pub fn rank() -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.trim().parse().ok())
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
            prop_assert_eq!(expand(&name, 41, 7), expected);
        }
    }
}
