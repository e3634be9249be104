//! Names that some systems forbid.

use tensorlog::SummaryWriter;

use crate::{file_names, points};

#[test]
fn a_name_that_windows_forbids_gets_a_run_of_its_own() {
    let names =
        ["q?", "q*", "top*5", "a:b", "<|>", "\"x\"", "a\tb", "etc", "etc.", "etc ", "aux", "NUL.1"];
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    let runs = names.map(|name| writer.sub_run(name).unwrap());
    for (index, (run, name)) in runs.iter().zip(names).enumerate() {
        run.add_scalar("x", index, 1).unwrap();
        writer.add_scalars("y", [(name, index)], 1).unwrap();
    }
    writer.close().unwrap();

    for (index, run) in runs.iter().enumerate() {
        assert_eq!(points(run.log_dir().unwrap(), "x"), [(1, index as f64)]);
    }
    let charted = file_names(&dir).into_iter().filter(|name| name.starts_with("y_"));
    let mut values: Vec<_> = charted.flat_map(|name| points(dir.path().join(name), "y")).collect();
    values.sort_by_key(|(_, value)| *value as usize);
    assert_eq!(values, (0..names.len()).map(|index| (1, index as f64)).collect::<Vec<_>>());
    assert!(dir.path().join(if cfg!(windows) { "y_top%2A5" } else { "y_top*5" }).is_dir());
}

#[test]
fn only_windows_refuses_a_colon_in_the_suffix() {
    let dir = tempfile::tempdir().unwrap();
    let built = SummaryWriter::builder(&dir).filename_suffix(".12:30").build();
    if cfg!(windows) {
        assert!(built.unwrap_err().to_string().contains("Windows does not allow"));
    } else {
        built.unwrap().close().unwrap();
        assert!(file_names(&dir)[0].ends_with(".12:30"));
    }
}
