//! Saves images and audio under names made from runs and tags.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use tensorlog::read::{Event, Media};
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::out_dir::{self, cannot};

pub(crate) struct MediaDir {
    root: PathBuf,
    /// How many files each folder has for each step. Folders are in lower case, because some file
    /// systems give `Loss` and `loss` the same one.
    saved: HashMap<(String, i64), u64>,
}

impl MediaDir {
    pub(crate) fn create(root: &Path) -> Result<Self> {
        out_dir::create(root)?;
        Ok(Self { root: root.to_owned(), saved: HashMap::new() })
    }

    pub(crate) fn save(&mut self, run: &str, event: &Event, files: &[Media]) -> Result<()> {
        let mut dir = self.root.clone();
        dir.extend(run.split('/').filter(|_| run != ".").map(folder_name));
        dir.push(folder_name(event.tag()));
        fs::create_dir_all(&dir).map_err(cannot("create", &dir))?;

        let step = event.step();
        let saved = self.saved.entry((dir.to_string_lossy().to_lowercase(), step)).or_default();
        for file in files {
            let extension = file.extension().unwrap_or("bin");
            let path = dir.join(match *saved {
                0 => format!("{step}.{extension}"),
                index => format!("{step}_{index}.{extension}"),
            });
            let written = File::create_new(&path).and_then(|mut out| out.write_all(file.bytes()));
            written.map_err(cannot("write", &path))?;
            *saved += 1;
        }
        Ok(())
    }
}

/// One plain path component on any system, and a different one for each `name`.
fn folder_name(name: &str) -> String {
    /// File systems allow 255 bytes.
    const MAX_LEN: usize = 200;
    let mut safe = String::new();
    for (at, c) in name.char_indices() {
        let is_plain = match c {
            _ if at == 0 && is_windows_device(name) => false,
            '.' => at > 0 && at + 1 < name.len(),
            _ => c.is_alphanumeric() || "-_=".contains(c),
        };
        if is_plain {
            safe.push(c);
        } else {
            safe.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        }
        if safe.len() > MAX_LEN {
            return format!("{safe}~{:016x}", xxh3_64(name.as_bytes()));
        }
    }
    if safe.is_empty() { "%".to_owned() } else { safe }
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let letters = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    ["con", "prn", "aux", "nul"].contains(&&*stem) || ["com", "lpt"].contains(&letters)
}
