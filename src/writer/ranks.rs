//! Which processes of a multi-process job log, and where.

use std::ffi::OsString;
use std::fmt;

use crate::error::Quoted;
use crate::{Error, Result};

/// The variable in which each launcher numbers what it starts, and the one in which it numbers
/// them within a machine.
///
/// The innermost launcher comes first. A process inherits the variables of every launcher above
/// it, and `mpirun` may run under Slurm, and either in a Kubernetes pod.
const LAUNCHERS: [(&str, Option<&str>); 7] = [
    ("OMPI_COMM_WORLD_RANK", Some("OMPI_COMM_WORLD_LOCAL_RANK")),
    ("PMI_RANK", Some("MPI_LOCALRANKID")),
    ("PMIX_RANK", None),
    ("SLURM_PROCID", Some("SLURM_LOCALID")),
    ("JSM_NAMESPACE_RANK", Some("JSM_NAMESPACE_LOCAL_RANK")),
    ("NODE_RANK", None),
    ("JOB_COMPLETION_INDEX", None),
];

/// What the processes of a multi-process job do. See [`Builder::ranks`](crate::Builder::ranks).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranks {
    /// Rank 0 logs, and the others get a [disabled](crate::SummaryWriter::disabled) writer.
    FirstOnly,
    /// Each rank logs to a run of its own below the log directory: `rank0`, `rank1` and so on.
    RunPerRank,
}

/// A process's place in its job.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rank {
    /// The number that the launcher gave.
    launched: u32,
    /// Which child this is, if the launched process started several. Otherwise it is 0.
    child: u32,
}

impl Rank {
    /// Reads the environment through `variable`. Gives `None` without a launcher.
    pub(super) fn find(variable: impl Fn(&str) -> Option<OsString>) -> Result<Option<Self>> {
        let number = |name: &str| variable(name).map(|value| parse(name, &value)).transpose();
        let alone = |launched| Self { launched, child: 0 };
        if let Some(rank) = number("RANK")? {
            return Ok(Some(alone(rank)));
        }
        // Training scripts set it to -1, or leave it empty, in a job of one process.
        let local = variable("LOCAL_RANK").filter(|value| value != "-1" && !value.is_empty());
        let local = local.map(|value| parse("LOCAL_RANK", &value)).transpose()?;
        for (name, _) in LAUNCHERS {
            let Some(launched) = number(name)? else { continue };
            // A job script often copies the launcher's own local rank into LOCAL_RANK.
            let mut launchers_local_ranks =
                LAUNCHERS.iter().filter_map(|(_, name)| number((*name)?).ok()?);
            let child =
                local.filter(|local| launchers_local_ranks.next() != Some(*local)).unwrap_or(0);
            return Ok(Some(Self { launched, child }));
        }
        Ok(local.map(alone))
    }

    pub(super) fn is_first(self) -> bool {
        self.launched == 0 && self.child == 0
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.child {
            0 => write!(f, "{}", self.launched),
            child => write!(f, "{}.{child}", self.launched),
        }
    }
}

fn parse(name: &str, value: &OsString) -> Result<u32> {
    let value = value.to_string_lossy();
    value.trim().parse().map_err(|_| {
        Error::invalid(format_args!(
            "the environment variable {name} is {}; expected this process's rank, such as 0",
            Quoted(&value)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `environment` is written as for a shell: `A=1 B=2`.
    fn rank_in(environment: &str) -> Result<Option<Rank>> {
        let pairs = || environment.split(' ').filter_map(|pair| pair.split_once('='));
        Rank::find(|name| pairs().find(|(key, _)| *key == name).map(|(_, value)| value.into()))
    }

    fn check(cases: &[(&str, &str)]) {
        for (environment, expected) in cases {
            let rank = rank_in(environment).unwrap().unwrap();
            assert_eq!(rank.to_string(), *expected, "{environment}");
            assert_eq!(rank.is_first(), *expected == "0", "{environment}");
        }
    }

    #[test]
    fn the_innermost_launcher_wins() {
        check(&[
            ("JOB_COMPLETION_INDEX=0", "0"),
            ("JOB_COMPLETION_INDEX=1", "1"),
            ("JOB_COMPLETION_INDEX=1 RANK=8 LOCAL_RANK=0", "8"),
            ("JOB_COMPLETION_INDEX=0 OMPI_COMM_WORLD_RANK=2", "2"),
            ("SLURM_PROCID=4", "4"),
            ("SLURM_PROCID=0 PMI_RANK=1", "1"),
            ("SLURM_PROCID=0 PMIX_RANK=1", "1"),
            ("SLURM_PROCID=0 PMI_RANK=1 OMPI_COMM_WORLD_RANK=2", "2"),
            ("SLURM_PROCID=1 OMPI_COMM_WORLD_RANK=2 RANK=0", "0"),
            ("JSM_NAMESPACE_RANK=5", "5"),
        ]);
    }

    #[test]
    fn a_local_rank_counts_within_what_the_launcher_started() {
        check(&[
            ("LOCAL_RANK=0", "0"),
            ("LOCAL_RANK=3", "3"),
            ("NODE_RANK=0 LOCAL_RANK=0", "0"),
            ("NODE_RANK=1 LOCAL_RANK=0", "1"),
            ("NODE_RANK=0 LOCAL_RANK=1", "0.1"),
            ("JOB_COMPLETION_INDEX=2 LOCAL_RANK=1", "2.1"),
            ("SLURM_PROCID=0 SLURM_LOCALID=0 LOCAL_RANK=1", "0.1"),
        ]);
    }

    #[test]
    fn a_local_rank_that_a_job_script_copied_changes_nothing() {
        check(&[
            ("SLURM_PROCID=8 SLURM_LOCALID=0 LOCAL_RANK=0", "8"),
            ("SLURM_PROCID=9 SLURM_LOCALID=1 LOCAL_RANK=1", "9"),
            ("PMI_RANK=9 SLURM_PROCID=9 SLURM_LOCALID=1 LOCAL_RANK=1", "9"),
            ("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=1 LOCAL_RANK=1", "3"),
        ]);
    }

    #[test]
    fn a_process_with_no_launcher_has_no_rank() {
        for environment in ["", "LOCAL_RANK=-1", "LOCAL_RANK="] {
            assert!(rank_in(environment).unwrap().is_none(), "{environment}");
        }
    }

    #[test]
    fn an_unreadable_rank_is_an_error_that_names_the_variable() {
        for value in ["", "-1", "two", "1.0"] {
            let error = rank_in(&format!("RANK={value} SLURM_PROCID=0")).unwrap_err();
            assert!(error.to_string().contains(&format!("RANK is {value:?}")), "{error}");
        }
        let error = rank_in("LOCAL_RANK=two").unwrap_err();
        assert!(error.to_string().contains("LOCAL_RANK is \"two\""), "{error}");
    }
}
