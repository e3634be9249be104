//! Which processes of a multi-process job log, and where.

use std::ffi::OsString;

use crate::error::Quoted;
use crate::{Error, Result};

/// The innermost launcher comes first. A process inherits the variables of every launcher above
/// it, and torchrun may run under `mpirun`, and either under Slurm.
const VARIABLES: [&str; 4] = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"];

/// What the processes of a multi-process job do. See [`Builder::ranks`](crate::Builder::ranks).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranks {
    /// Rank 0 logs, and the others get a [disabled](crate::SummaryWriter::disabled) writer.
    FirstOnly,
    /// Each rank logs to a run of its own below the log directory: `rank0`, `rank1` and so on.
    RunPerRank,
}

/// The rank that the launcher gave, or `None` without a launcher.
pub(super) fn rank(variable: impl Fn(&str) -> Option<OsString>) -> Result<Option<u32>> {
    let Some((name, value)) = VARIABLES.iter().find_map(|name| Some((name, variable(name)?)))
    else {
        return Ok(None);
    };
    let value = value.to_string_lossy();
    value.trim().parse().map(Some).map_err(|_| {
        Error::invalid(format_args!(
            "the environment variable {name} is {}; expected this process's rank, such as 0",
            Quoted(&value)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank_in(environment: &[(&str, &str)]) -> Result<Option<u32>> {
        rank(|name| environment.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn the_innermost_launcher_wins() {
        let all = [
            ("SLURM_PROCID", "0"),
            ("PMI_RANK", "1"),
            ("OMPI_COMM_WORLD_RANK", "2"),
            ("RANK", "3"),
        ];
        assert_eq!(rank_in(&[]).unwrap(), None);
        for innermost in 0..4 {
            assert_eq!(rank_in(&all[..=innermost]).unwrap(), Some(innermost as u32));
        }
    }

    #[test]
    fn an_unreadable_rank_is_an_error_that_names_the_variable() {
        for value in ["", "-1", "two", "1.0"] {
            let error = rank_in(&[("RANK", value), ("SLURM_PROCID", "0")]).unwrap_err();
            assert!(error.to_string().contains(&format!("RANK is {value:?}")), "{error}");
        }
    }
}
