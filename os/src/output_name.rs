//! The names of files that many processes write at once.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::{env, fs};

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
    rank_and_its_variable().map(|(_, rank)| rank)
}

/// Where launchers put what tells one job from another: its name, or at least its size.
const JOB_VARIABLES: [&str; 6] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "PMI_JOBID",
    "PALS_APID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
];
/// The number of ranks, where it goes with the variable that gave the rank.
const SIZE_VARIABLES: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// This process's place in a parallel job.
pub struct Launch {
    pub rank: u32,
    pub size: Option<u32>,
    /// The same for all ranks of a job. Some launchers make it the same for the next job too.
    pub job: String,
}

impl Launch {
    pub fn of_this_process() -> Option<Self> {
        let (variable, rank) = rank_and_its_variable()?;
        let size = SIZE_VARIABLES.iter().find(|it| it.0 == variable).and_then(|it| number_in(it.1));
        // Under an MPI launcher, the ranks on different nodes may be in different steps of Slurm's.
        let names = JOB_VARIABLES
            .iter()
            .filter(|&&name| name != "SLURM_STEP_ID" || variable == "SLURM_PROCID");
        let job = format!("{:?}", (Vec::from_iter(names.map(env::var_os)), size));
        Some(Self { rank, size, job })
    }
}

fn rank_and_its_variable() -> Option<(&'static str, u32)> {
    RANK_VARIABLES.into_iter().find_map(|name| Some((name, number_in(name)?)))
}

fn number_in(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.trim().parse().ok()
}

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
