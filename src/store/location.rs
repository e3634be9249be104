//! Chooses the store for a log directory.

use std::path::Path;
use std::sync::Arc;

use super::Store;
use super::local::Disk;
use crate::Result;

/// The store that holds `dir`.
pub(crate) fn open(_dir: &Path) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(Disk))
}
