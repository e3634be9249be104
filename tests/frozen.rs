//! Logs that past releases wrote must be read whole by every later one.
//!
//! Nothing in `tests/frozen` is ever regenerated. A release adds a folder with the kinds of data
//! that are new in it. `tests/python/test_frozen.py` opens the same logs in TensorBoard.

use std::fs;
use std::path::{Path, PathBuf};

use tensorlog::read::{HParam, LogDir};
use tensorlog::{Embedding, SummaryWriter};

fn frozen() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen")
}

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(frozen()).unwrap();
    let folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

/// The file or folder at `path` in each release that has one. At least one release must.
fn in_each_release(path: &str) -> Vec<PathBuf> {
    let paths = releases().into_iter().map(|release| release.join(path));
    let paths: Vec<_> = paths.filter(|path| path.exists()).collect();
    assert!(!paths.is_empty(), "no release has {path}");
    paths
}

/// A fingerprint covers the tag, the step, the time and all of the decoded value.
#[test]
fn every_event_reads_as_it_did() {
    for release in releases() {
        let mut listing = String::new();
        for run in LogDir::open(release.join("logs")).unwrap().runs() {
            for event in run.events().map(Result::unwrap) {
                listing += &format!(
                    "{:016x} {} {} {:?} {} {:?}\n",
                    event.fingerprint(0),
                    run.name(),
                    event.kind(),
                    event.tag(),
                    event.step(),
                    event.description(),
                );
            }
        }
        assert_eq!(listing, fs::read_to_string(release.join("events.txt")).unwrap());
    }
}

#[test]
fn hyperparameters_in_text_columns_read_under_their_own_names() {
    let trials = LogDir::open(frozen().join("0.2/logs/sweep")).unwrap().trials().unwrap();
    let values = |name| Vec::from_iter(trials.iter().map(|trial| trial.hparams()[name].clone()));
    assert_eq!(values("clip"), [HParam::Number(0.5), HParam::Text("None".into())]);
    assert_eq!(values("floor"), [HParam::Number(0.5), HParam::Text("NaN".into())]);
    assert_eq!(values("timeout"), [HParam::Number(1.5), HParam::Number(1.5)]);
}

#[test]
fn a_new_embedding_keeps_the_old_ones() {
    const CONFIG: &str = "projector_config.pbtxt";
    for old in in_each_release(&format!("logs/run/{CONFIG}")) {
        let dir = tempfile::tempdir().unwrap();
        let old = fs::read_to_string(old).unwrap();
        fs::write(dir.path().join(CONFIG), &old).unwrap();

        let writer = SummaryWriter::new(&dir).unwrap();
        writer.add_embedding("new", Embedding::new(&[1, 2, 3, 4], [2, 2]), 1).unwrap();
        writer.close().unwrap();
        let config = fs::read_to_string(dir.path().join(CONFIG)).unwrap();
        assert!(config.contains(&old) && config.contains("new:00001"), "{config}");
    }
}

#[cfg(feature = "compression")]
#[test]
fn records_read_in_every_compression() {
    use tensorlog::record::{Compression, Reader};

    let files =
        [("plain", Compression::None), ("zlib", Compression::Zlib), ("gzip", Compression::Gzip)];
    for folder in in_each_release("records") {
        for (name, compression) in files {
            let file = fs::File::open(folder.join(name)).unwrap();
            let mut reader = Reader::compressed(file, compression);
            let records = std::iter::from_fn(|| reader.read().unwrap().map(<[u8]>::to_vec));
            assert_eq!(records.collect::<Vec<_>>(), [&b"one"[..], b"", &[0xff; 300]], "{name}");
        }
    }
}
