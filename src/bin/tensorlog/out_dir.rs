//! The local folders that commands write into.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::Result;

/// Makes `out`, or accepts it if it is empty. So nothing is overwritten, and no link leads out.
pub(crate) fn create(out: &Path) -> Result<()> {
    if out.to_string_lossy().contains("://") {
        return Err("the output must be a local folder, not a URL".into());
    }
    fs::create_dir_all(out).map_err(cannot("create", out))?;
    if fs::read_dir(out).map_err(cannot("list", out))?.next().is_some() {
        return Err(format!("{}: the output folder must be new or empty", out.display()).into());
    }
    Ok(())
}

/// `relative` below `dir`, unless it leads out.
pub(crate) fn inside(dir: &Path, relative: &Path) -> Option<PathBuf> {
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    relative.components().all(descends).then(|| dir.join(relative))
}

/// Where `path` is or would be, with links resolved.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).map_err(cannot("resolve", path))?;
    match (fs::canonicalize(&path), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
            Ok(resolve(parent)?.join(name))
        }
        (resolved, ..) => Ok(resolved.map_err(cannot("resolve", &path))?),
    }
}

/// Words an error as the library does.
pub(crate) fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("{}: cannot {action}: {error}", path.display())
}
