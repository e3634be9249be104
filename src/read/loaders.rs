//! What TensorBoard's two loaders make of a run's restart markers.
//!
//! The reader may hide a value only if one of the loaders hides it. The Python loader hides values
//! at a marker, but it ignores some markers. The default loader ignores all of them, and hides a
//! tag's values only when that tag is logged again at the same step or an earlier one.

use std::path::Path;

use crate::proto::{event::What, session_log::SessionStatus};
use crate::tensorboard::{SKIPPED_FILE_SUFFIX, obeys_restart_markers};

/// Follows the loaders through a run, record by record.
#[derive(Default)]
pub(super) struct Loaders {
    /// Neither loader looks for the next record after damage.
    file_is_damaged: bool,
    python_skips_file: bool,
    default_has_left_file: bool,
    /// The latest header has a version that makes the Python loader look at markers.
    python_obeys_markers: bool,
    python_has_met_marker: bool,
}

/// What a record means for the values before it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Restart {
    /// The Python loader hides the values of every tag from the marker's step on.
    EveryTag,
    /// Both loaders ignore the marker. Only the tags that are logged again lose values.
    TagsLoggedAgain,
}

impl Loaders {
    pub(super) fn enter_file(&mut self, path: &Path, is_damaged: bool) {
        self.python_skips_file = path.to_string_lossy().ends_with(SKIPPED_FILE_SUFFIX);
        (self.file_is_damaged, self.default_has_left_file) = (is_damaged, false);
    }

    pub(super) fn meet_damage(&mut self) {
        self.file_is_damaged = true;
    }

    /// Notes an event's wall time, and says whether the default loader takes the event in.
    #[inline]
    pub(super) fn default_accepts(&mut self, wall_time: f64) -> bool {
        self.default_has_left_file |= wall_time.is_nan();
        wall_time.is_finite() && !self.file_is_damaged && !self.default_has_left_file
    }

    /// Notes an event's content, and says what kind of restart it is, if it is one.
    pub(super) fn meet(&mut self, what: &What) -> Option<Restart> {
        let python_reads_it = !self.file_is_damaged && !self.python_skips_file;
        match what {
            What::FileVersion(version) if python_reads_it => {
                self.python_obeys_markers = obeys_restart_markers(version);
                None
            }
            What::SessionLog(log) if log.status() == SessionStatus::Start => {
                // The Python loader takes the first marker that it meets for the run's beginning.
                let is_obeyed = python_reads_it
                    && self.python_obeys_markers
                    && std::mem::replace(&mut self.python_has_met_marker, true);
                Some(if is_obeyed { Restart::EveryTag } else { Restart::TagsLoggedAgain })
            }
            _ => None,
        }
    }
}
