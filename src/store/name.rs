//! What event files and run directories may be called.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::path::{Component, Path, PathBuf};

use crate::Result;
use crate::error::{Quoted, ensure};
use crate::tensorboard::{EVENT_FILE_MARK, SKIPPED_FILE_SUFFIX};

const PREFIX: &str = "events.out.tfevents.";
const SECONDS_DIGITS: usize = 10;

/// What common file systems allow in one name. The next two keep an event file's name within it.
const MAX_NAME_BYTES: usize = 255;
const MAX_HOST_BYTES: usize = 64;
const MAX_SUFFIX_BYTES: usize = 128;
const MAX_SUB_RUN_BYTES: usize = 1024;

/// Makes names of the form `events.out.tfevents.<seconds>.<host><suffix>`.
#[derive(Clone)]
pub(crate) struct FileNames {
    ending: String,
}

impl FileNames {
    /// With `unique`, names carry a random token, for stores that cannot create exclusively.
    pub(crate) fn new(suffix: &str, unique: bool) -> Result<Self> {
        ensure!(
            suffix.len() <= MAX_SUFFIX_BYTES && !suffix.contains(['/', '\\', '\0']),
            "the file name suffix is {}; expected at most {MAX_SUFFIX_BYTES} bytes and no slash",
            Quoted(suffix)
        );
        ensure!(
            !suffix.ends_with(SKIPPED_FILE_SUFFIX),
            "the file name suffix ends in {SKIPPED_FILE_SUFFIX:?}, which makes TensorBoard skip a file"
        );
        let token = if unique { format!(".{}", random_token()) } else { String::new() };
        Ok(Self { ending: format!("{}{token}{suffix}", host()) })
    }

    pub(super) fn at(&self, seconds: u64) -> String {
        format!("{PREFIX}{seconds:0SECONDS_DIGITS$}.{}", self.ending)
    }
}

/// The seconds in an event file's name. Further digits are ignored, since names sort as text.
pub(super) fn seconds_in(name: &OsStr) -> Option<u64> {
    name.to_str()?.strip_prefix(PREFIX)?.get(..SECONDS_DIGITS)?.parse().ok()
}

/// This machine's name, fit for a path.
pub(crate) fn host() -> String {
    let name = hostname::get().unwrap_or_else(|_| "localhost".into());
    let fit = |c: char| if c.is_ascii_alphanumeric() || c == '.' || c == '-' { c } else { '_' };
    name.to_string_lossy().chars().take(MAX_HOST_BYTES).map(fit).collect()
}

pub(super) fn random_token() -> String {
    // Forked processes share the hasher's keys, so the id and the time go in too.
    let here_and_now = (std::process::id(), std::time::SystemTime::now());
    format!("{:016x}", RandomState::new().hash_one(here_and_now))
}

/// Refuses a directory name that TensorBoard's Python loader would try to read as a file.
pub(crate) fn check_run_name(name: &str) -> Result<()> {
    ensure!(
        !name.contains(EVENT_FILE_MARK),
        "the run name {} contains {EVENT_FILE_MARK:?}, so TensorBoard would take it for an event file",
        Quoted(name)
    );
    Ok(())
}

/// The plain form of a sub-run's path, which is sure to stay below its parent.
pub(crate) fn check_sub_run_path(name: &str) -> Result<PathBuf> {
    check_run_name(name)?;
    let parts = || Path::new(name).components().filter(|part| *part != Component::CurDir);
    ensure!(
        parts().next().is_some()
            && parts().all(|part| matches!(part, Component::Normal(_)))
            && !name.contains('\0'),
        "the run name is {}; expected a relative path that stays inside the log directory",
        Quoted(name)
    );
    ensure!(
        name.len() <= MAX_SUB_RUN_BYTES
            && parts().all(|part| part.as_os_str().len() <= MAX_NAME_BYTES),
        "the run name {} is too long; expected at most {MAX_SUB_RUN_BYTES} bytes, \
         and {MAX_NAME_BYTES} between slashes",
        Quoted(name)
    );
    Ok(parts().collect())
}
