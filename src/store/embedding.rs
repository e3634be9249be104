//! An embedding's files, which lie beside the run's event files.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Health, StallDetector, Store};
use crate::Error;
use crate::draft::SideFile;

/// A retry can write many megabytes before it fails.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

pub(crate) struct Embedding {
    /// The run that it belongs to.
    run: u16,
    /// Stands for its run and tag.
    pub(crate) series: u64,
    /// The path of its first file, which is the same for the same tag and step.
    pub(crate) key: PathBuf,
    /// The files that are not written yet. The last is its block in the config.
    files: Vec<SideFile>,
    pub(crate) health: Health,
}

impl Embedding {
    pub(crate) fn new(run: u16, series: u64, dir: &Path, mut files: Vec<SideFile>) -> Self {
        files.iter_mut().for_each(|file| file.path = dir.join(&file.path));
        let key = files.first().map(|file| file.path.clone()).unwrap_or_default();
        Self { run, series, key, files, health: Health::Working }
    }

    pub(crate) fn bytes(&self) -> usize {
        let files = self.files.iter().map(|file| file.bytes.capacity() + file.path.capacity());
        // A quarter more, for the gaps that its vectors leave in memory when they are freed.
        (size_of::<Self>() + self.key.capacity() + files.sum::<usize>()) / 4 * 5
    }
}

/// What came of writing several embeddings.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Those that must be tried again.
    pub(crate) failed: Vec<Embedding>,
    /// One for each that has failed for the first time.
    pub(crate) reports: Vec<Error>,
    /// The size of the configs that had to be rewritten.
    pub(crate) config_bytes: usize,
}

/// Writes each embedding's own files, and then each run's config once.
pub(crate) fn write_embeddings(
    store: &dyn Store,
    stall: &StallDetector,
    embeddings: Vec<Embedding>,
) -> Outcome {
    let replace = |path: &Path, bytes: &[u8]| stall.watch(|| store.replace(path, bytes));
    let write_own_files = |mut embedding: Embedding| {
        while let Some(file) = embedding.files.first().filter(|file| file.merge.is_none()) {
            if let Err(error) = replace(&file.path, &file.bytes) {
                let error = Error::io("write", &file.path, error);
                return (embedding, Err(error));
            }
            embedding.files.remove(0);
        }
        (embedding, Ok(()))
    };
    let mut results: Vec<_> = embeddings.into_iter().map(write_own_files).collect();
    let mut configs = BTreeMap::<_, Vec<_>>::new();
    for (embedding, result) in results.iter_mut().filter(|(_, result)| result.is_ok()) {
        configs.entry(embedding.run).or_default().extend(embedding.files.first().zip(Some(result)));
    }
    let mut outcome = Outcome::default();
    for blocks in configs.into_values() {
        let Some((SideFile { path, merge: Some(merge), .. }, _)) = blocks.first() else { continue };
        let new: Vec<_> = blocks.iter().map(|(block, _)| &block.bytes[..]).collect();
        let written = stall.watch(|| read_if_present(store, path)).and_then(|old| {
            outcome.config_bytes += old.len();
            replace(path, &merge(&old, &new))
        });
        let written = written.map_err(|error| Error::io("write", path, error));
        blocks.into_iter().for_each(|(_, result)| result.clone_from(&written));
    }
    let mut later_keys = HashSet::new();
    for (mut embedding, result) in results.into_iter().rev() {
        // One that a later embedding replaces is not needed any more.
        if later_keys.insert(embedding.key.clone()) && result.is_err() {
            outcome.reports.extend(embedding.health.update(result, MAX_RETRY_DELAY));
            outcome.failed.push(embedding);
        }
    }
    outcome
}

fn read_if_present(store: &dyn Store, path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match store.read(path, 0).and_then(|mut file| file.read_to_end(&mut bytes)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(bytes),
    }
}
