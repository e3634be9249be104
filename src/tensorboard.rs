//! Names and rules that TensorBoard fixes, for the writer and the reader alike.

/// The name of each dashboard's plugin, as a value's metadata gives it.
pub(crate) mod plugin {
    pub(crate) const AUDIO: &str = "audio";
    pub(crate) const CUSTOM_SCALARS: &str = "custom_scalars";
    pub(crate) const GRAPHS: &str = "graphs";
    pub(crate) const HISTOGRAMS: &str = "histograms";
    pub(crate) const HPARAMS: &str = "hparams";
    pub(crate) const IMAGES: &str = "images";
    pub(crate) const MESH: &str = "mesh";
    pub(crate) const PR_CURVES: &str = "pr_curves";
    pub(crate) const SCALARS: &str = "scalars";
    pub(crate) const TEXT: &str = "text";
}

/// The tags under which dashboards look for facts about a whole run.
pub(crate) mod reserved_tag {
    pub(crate) const HPARAMS: &str = "_hparams_/session_start_info";
    pub(crate) const STATUS: &str = "_hparams_/session_end_info";
    pub(crate) const LAYOUT: &str = "custom_scalars__config__";
}

/// TensorBoard reads every file that has this anywhere in its name, in the order of the names.
pub(crate) const EVENT_FILE_MARK: &str = "tfevents";

/// The Python loader skips an event file whose name ends like this.
pub(crate) const SKIPPED_FILE_SUFFIX: &str = ".profile-empty";

/// The version in a file's first record. With this one, the Python loader hides points only when
/// it meets a purge marker, and not whenever a step goes back.
pub(crate) const FILE_VERSION: &str = "brain.Event:2";

/// A purge takes two markers, because the Python loader ignores the first that it meets in a run.
pub(crate) const MARKERS_PER_PURGE: usize = 2;

/// The Histograms tab spreads a histogram's buckets over this many equal bins.
pub(crate) const DRAWN_BINS: usize = 30;

/// The quantiles that the Distributions tab draws, in hundredths of a percent.
pub(crate) const DRAWN_QUANTILES: [u64; 7] = [668, 1587, 3085, 5000, 6915, 8413, 9332];

/// The file in a run's directory that lists its embeddings.
pub(crate) const PROJECTOR_CONFIG: &str = "projector_config.pbtxt";
