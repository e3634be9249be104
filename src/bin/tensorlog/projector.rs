//! Carries a run's embeddings, which live beside its event files, into a copy of the run.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use crate::Result;
use crate::logs::Logs;
use crate::out_dir::{self, cannot};

const CONFIG: &str = "projector_config.pbtxt";

/// Copies the projector's config and the files that it names, if `from` is local and has one.
pub(crate) fn copy(from: &Path, to: &Path, logs: &Logs) -> Result<()> {
    let config_path = from.join(CONFIG);
    if !config_path.is_file() {
        return Ok(());
    }
    let config = fs::read(&config_path).map_err(cannot("read", &config_path))?;
    let mut names = named_files(&config);
    names.insert(CONFIG.to_owned());
    for name in names {
        let source = from.join(&name);
        match out_dir::inside(to, name.as_ref()) {
            Some(target) if source.is_file() => {
                copy_file(&source, &target).map_err(cannot("copy", &source))?;
            }
            _ => logs.warn(format_args!(
                "{}: {name:?} is not a file inside the run, and was not copied",
                config_path.display()
            )),
        }
    }
    Ok(())
}

fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(source, target).map(drop)
}

/// The values of the fields whose names end in `_path`, in protobuf's text format.
fn named_files(mut config: &[u8]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    while let Some(open) = config.iter().position(|byte| b"\"'".contains(byte)) {
        let field = config[..open].trim_ascii_end().strip_suffix(b":").unwrap_or_default();
        let (text, rest) = unquote(config[open], &config[open + 1..]);
        if field.trim_ascii_end().ends_with(b"_path") {
            names.insert(String::from_utf8_lossy(&text).into_owned());
        }
        config = rest;
    }
    names
}

/// A string's bytes, and what follows its closing `quote`.
fn unquote(quote: u8, mut rest: &[u8]) -> (Vec<u8>, &[u8]) {
    let mut text = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', escaped, rest @ ..] => (*escaped, rest),
            [byte, rest @ ..] if *byte != quote => (*byte, rest),
            _ => return (text, rest.get(1..).unwrap_or_default()),
        };
        text.push(byte);
    }
}
