//! The limits that Linux's control groups put on this process, in version 1 or 2.
//!
//! sysinfo reads no CPU quota, and only the group at the top of the tree. Slurm and systemd put
//! their limits on a group in the middle of it. The files are described in the kernel's
//! `Documentation/admin-guide/cgroup-v2.rst` and `cgroup-v1/`.

use std::path::{Path, PathBuf};
use std::time::Duration;

/// For each controller, the directories of the process's group and of each group above it.
pub(super) struct Cgroups {
    memory: Vec<PathBuf>,
    cpu: Vec<PathBuf>,
    /// Version 1 counts CPU time in a controller of its own, which may be mounted apart.
    cpu_accounts: Vec<PathBuf>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Memory {
    /// In bytes, without the cached files that the kernel would drop first.
    pub(super) used: u64,
    pub(super) limit: u64,
}

#[derive(Debug, PartialEq)]
pub(super) struct CpuQuota {
    /// Since the group was made.
    pub(super) used: Duration,
    pub(super) cores: f64,
}

impl Cgroups {
    /// Other systems have neither file, and so get no limits.
    pub(super) fn of_this_process() -> Self {
        let text =
            |path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
        Self::new(&text("/proc/self/cgroup"), &text("/proc/self/mountinfo"))
    }

    pub(super) fn new(memberships: &str, mounts: &str) -> Self {
        let dirs = |controller| {
            let version_1 = directories(memberships, mounts, controller);
            version_1.or_else(|| directories(memberships, mounts, "")).unwrap_or_default()
        };
        Self { memory: dirs("memory"), cpu: dirs("cpu"), cpu_accounts: dirs("cpuacct") }
    }

    /// Of the group with the lowest limit. Among equals it is the outermost, which fills first.
    pub(super) fn memory(&self) -> Option<Memory> {
        let limits = self.memory.iter().rev().filter_map(|dir| {
            Some((number(dir, "memory.max").or_else(|| number(dir, "memory.limit_in_bytes"))?, dir))
        });
        let (limit, dir) = limits.min_by_key(|&(limit, _)| limit)?;
        let used =
            number(dir, "memory.current").or_else(|| number(dir, "memory.usage_in_bytes"))?;
        let cached = statistic(dir, "memory.stat", "total_inactive_file")
            .or_else(|| statistic(dir, "memory.stat", "inactive_file"));
        Some(Memory { used: used.saturating_sub(cached.unwrap_or(0)), limit })
    }

    /// Of the group with the lowest quota, chosen as for memory.
    pub(super) fn cpu_quota(&self) -> Option<CpuQuota> {
        let quotas = self.cpu.iter().enumerate().rev();
        let quotas = quotas.filter_map(|(level, dir)| Some((quota_in_cores(dir)?, level)));
        let (cores, level) = quotas.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let version_1 = self.cpu_accounts.get(level).and_then(|dir| number(dir, "cpuacct.usage"));
        let version_2 = || statistic(&self.cpu[level], "cpu.stat", "usage_usec");
        let used = version_1
            .map(Duration::from_nanos)
            .or_else(|| version_2().map(Duration::from_micros))?;
        Some(CpuQuota { used, cores })
    }
}

/// Finds a controller of version 1, or the one tree of version 2 if `controller` is empty.
fn directories(memberships: &str, mounts: &str, controller: &str) -> Option<Vec<PathBuf>> {
    let has_controller = |list: &str| list.split(',').any(|name| name == controller);
    // A line is `ID:CONTROLLERS:GROUP`.
    let group = memberships.lines().find_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        has_controller(controllers).then_some(Path::new(group))
    })?;
    // A line is `ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS`.
    mounts.lines().find_map(|line| {
        let fields: Vec<&str> = line.split(' ').collect();
        let [_, _, _, root, mount_point, .., kind, _, options] = fields[..] else { return None };
        let is_wanted = match controller {
            "" => kind == "cgroup2",
            _ => kind == "cgroup" && has_controller(options),
        };
        let below = group.strip_prefix(root).ok().filter(|_| is_wanted)?;
        Some(below.ancestors().map(|group| Path::new(mount_point).join(group)).collect())
    })
}

/// A group with no quota has `max` or -1 in its place, and neither parses.
fn quota_in_cores(dir: &Path) -> Option<f64> {
    let (quota, period): (u64, u64) = match read(dir, "cpu.max") {
        Some(text) => {
            let (quota, period) = text.trim().split_once(' ')?;
            (quota.parse().ok()?, period.parse().ok()?)
        }
        None => (number(dir, "cpu.cfs_quota_us")?, number(dir, "cpu.cfs_period_us")?),
    };
    Some(quota as f64 / period as f64)
}

fn statistic(dir: &Path, file: &str, name: &str) -> Option<u64> {
    read(dir, file)?
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

fn number(dir: &Path, file: &str) -> Option<u64> {
    read(dir, file)?.trim().parse().ok()
}

fn read(dir: &Path, file: &str) -> Option<String> {
    std::fs::read_to_string(dir.join(file)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `ROOT` in the mounts stands for the directory that holds the files.
    fn limits(
        memberships: &str,
        mounts: &str,
        files: &[(&str, &str)],
    ) -> (Option<Memory>, Option<CpuQuota>) {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::create_dir_all(dir.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(dir.path().join(name), format!("{text}\n")).unwrap();
        }
        let cgroups =
            Cgroups::new(memberships, &mounts.replace("ROOT", dir.path().to_str().unwrap()));
        (cgroups.memory(), cgroups.cpu_quota())
    }

    #[test]
    fn a_limit_on_a_group_above_the_process_is_found() {
        let mounts = "22 1 0:21 / /proc rw - proc proc rw\n\
                      30 1 0:26 / ROOT rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";
        let files = [
            ("job/memory.max", "1000"),
            ("job/memory.current", "700"),
            ("job/memory.stat", "anon 400\nactive_file 100\ninactive_file 200"),
            ("job/cpu.max", "250000 100000"),
            ("job/cpu.stat", "usage_usec 5000000\nuser_usec 1"),
            ("job/step/memory.max", "1000"),
            ("job/step/memory.current", "1"),
            ("job/step/task/memory.max", "max"),
            ("job/step/task/cpu.max", "max 100000"),
        ];
        let (memory, cpu) = limits("0::/job/step/task", mounts, &files);
        assert_eq!(memory, Some(Memory { used: 500, limit: 1000 }));
        assert_eq!(cpu, Some(CpuQuota { used: Duration::from_secs(5), cores: 2.5 }));
    }

    #[test]
    fn version_1_is_read_where_a_container_sees_only_its_own_group() {
        let memberships =
            "4:memory:/docker/ab\n3:cpuset:/\n2:cpu,cpuacct:/docker/ab\n0::/docker/ab";
        let mounts = "31 1 0:27 / ROOT/cpuset ro - cgroup cgroup rw,cpuset\n\
                      32 1 0:28 /docker/ab ROOT/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n\
                      33 1 0:29 /docker/ab ROOT/memory ro master:9 - cgroup cgroup rw,memory\n\
                      34 1 0:30 / ROOT/unified ro - cgroup2 cgroup2 rw";
        let files = [
            ("memory/memory.limit_in_bytes", "1000"),
            ("memory/memory.usage_in_bytes", "700"),
            ("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 300"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "50000"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000"),
            ("cpu,cpuacct/cpuacct.usage", "2000000000"),
        ];
        let (memory, cpu) = limits(memberships, mounts, &files);
        assert_eq!(memory, Some(Memory { used: 400, limit: 1000 }));
        assert_eq!(cpu, Some(CpuQuota { used: Duration::from_secs(2), cores: 0.5 }));
    }

    #[test]
    fn there_may_be_no_limits() {
        assert_eq!(limits("", "", &[]), (None, None));
        let files = [("cpu.cfs_quota_us", "-1"), ("cpu.cfs_period_us", "100000")];
        let mounts = "32 1 0:28 / ROOT ro - cgroup cgroup rw,cpu";
        assert_eq!(limits("1:cpu:/", mounts, &files), (None, None));
    }
}
