//! A process's place in a parallel job, from the variables of the launcher that started it.
//!
//! Launchers nest, and a process inherits the variables of all of them. The innermost counts.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::{env, fs, iter};

type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The names of the variables that a launcher sets.
struct Launcher {
    rank: &'static str,
    /// The rank among the job's processes on one machine.
    local_rank: Option<&'static str>,
    size: Option<&'static str>,
    /// One that must be set too, since others use the same names.
    mark: Option<&'static str>,
}

impl Launcher {
    const fn new(rank: &'static str, local_rank: &'static str, size: &'static str) -> Self {
        Self { rank, local_rank: Some(local_rank), size: Some(size), mark: None }
    }

    /// The mark, if it is new with each launch. A script that sets only the local rank leaves the
    /// rank as it inherited it.
    fn run_id(&self) -> Option<&'static str> {
        self.mark.filter(|_| self.mark != self.local_rank)
    }
}

const PYTORCH: Launcher = Launcher::new("RANK", "LOCAL_RANK", "WORLD_SIZE");
const SLURM: Launcher = Launcher::new("SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS");

/// Each stands before those that it usually runs in.
static LAUNCHERS: [Launcher; 10] = [
    // torchrun
    Launcher { mark: Some("TORCHELASTIC_RUN_ID"), ..PYTORCH },
    Launcher::new("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"),
    // MPICH and Intel MPI
    Launcher::new("PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"),
    Launcher::new("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE"),
    Launcher::new("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE"),
    Launcher { rank: "PALS_RANKID", local_rank: Some("PALS_LOCAL_RANKID"), size: None, mark: None },
    // LSF's jsrun
    Launcher::new("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_SIZE"),
    Launcher { rank: "PMIX_RANK", local_rank: None, size: None, mark: None },
    SLURM,
    // Scripts and containers set these too, and `srun` hands them on to all its tasks.
    Launcher { mark: Some("LOCAL_RANK"), ..PYTORCH },
];

/// Where launchers put what tells one job from another.
const JOB_VARIABLES: [&str; 8] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "PMI_JOBID",
    "PALS_APID",
    "FLUX_JOB_ID",
    "LSB_JOBID",
    "TORCHELASTIC_RUN_ID",
    "SLURM_JOB_ID",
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
        let variable: Variables<'_> = &|name| env::var_os(name);
        let (launcher, rank) = innermost(variable, |launcher| Some(launcher.rank))?;
        let size = launcher.size.and_then(|name| number(variable(name)?));
        // Under another launcher, the ranks on different nodes may be in different steps of Slurm's.
        let step = variable("SLURM_STEP_ID").filter(|_| launcher.rank == SLURM.rank);
        let job = format!("{:?}", (JOB_VARIABLES.map(variable), step, size));
        Some(Self { rank, size, job })
    }
}

/// This process's rank, if a launcher has given it one.
pub fn rank() -> Option<u32> {
    Some(Launch::of_this_process()?.rank)
}

/// Its number among the job's processes on this machine. `variable` reads its environment.
#[cold]
#[inline(never)]
pub fn local_rank(variable: Variables<'_>) -> Option<u32> {
    innermost(variable, |launcher| launcher.local_rank).map(|(_, rank)| rank)
}

/// The innermost launcher that gives a number in its `wanted` variable, and that number.
fn innermost(
    variable: Variables<'_>,
    wanted: fn(&Launcher) -> Option<&'static str>,
) -> Option<(&'static Launcher, u32)> {
    let is_marked = |launcher: &&Launcher| launcher.mark.is_none_or(|it| variable(it).is_some());
    let with_number = |launcher| Some((launcher, number(variable(wanted(launcher)?)?)?));
    let present: Vec<_> = LAUNCHERS.iter().filter(is_marked).filter_map(with_number).collect();
    if present.len() > 1 {
        // Going up the tree of processes, the innermost launcher's values are the first to vanish.
        for earlier in environments_of_ancestors() {
            let has_changed = |name| {
                variable(name).as_ref().map(|it| it.as_encoded_bytes()) != value_in(&earlier, name)
            };
            let is_new = |it: &Launcher| wanted(it).into_iter().chain(it.run_id()).any(has_changed);
            if let Some(found) = present.iter().find(|(launcher, _)| is_new(launcher)) {
                return Some(*found);
            }
        }
    }
    present.first().copied()
}

/// The environment that this process started with, then its parent's, as far as `/proc` shows them.
fn environments_of_ancestors() -> impl Iterator<Item = Vec<u8>> {
    let parent_of = |process: &String| {
        let status = fs::read(format!("/proc/{process}/status")).ok()?;
        let mut lines = status.split(|&byte| byte == b'\n');
        let number = lines.find_map(|line| line.strip_prefix(b"PPid:"))?;
        Some(str::from_utf8(number).ok()?.trim().to_owned())
    };
    let processes = iter::successors(cfg!(target_os = "linux").then(|| "self".into()), parent_of);
    processes.map_while(|process| fs::read(format!("/proc/{process}/environ")).ok())
}

fn value_in<'a>(environment: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let mut entries = environment.split(|&byte| byte == 0);
    entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

fn number(value: OsString) -> Option<u32> {
    value.to_str()?.trim().parse().ok()
}
