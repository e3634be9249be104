//! Logs that past releases wrote must be read whole by every later one.
//!
//! Nothing in `tests/frozen` is ever regenerated. A release that changes what it writes adds a folder.

use std::fs;
use std::path::{Path, PathBuf};

use tensorlog::read::LogDir;
use tensorlog::{Embedding, SummaryWriter};

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen")).unwrap();
    let folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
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
fn a_new_embedding_keeps_the_old_ones() {
    const CONFIG: &str = "projector_config.pbtxt";
    for release in releases() {
        let dir = tempfile::tempdir().unwrap();
        let old = fs::read_to_string(release.join("logs/run").join(CONFIG)).unwrap();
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
    for release in releases() {
        for (name, compression) in files {
            let file = fs::File::open(release.join("records").join(name)).unwrap();
            let mut reader = Reader::compressed(file, compression);
            let records = std::iter::from_fn(|| reader.read().unwrap().map(<[u8]>::to_vec));
            assert_eq!(records.collect::<Vec<_>>(), [&b"one"[..], b"", &[0xff; 300]], "{name}");
        }
    }
}
