//! Named metrics. What TensorBoard's table makes of them is for `tests/python`.

use tensorlog::{ErrorKind, HParams, SummaryWriter};

use crate::points;

#[test]
fn a_named_metric_is_copied_however_it_is_logged() {
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    let (eval, meter) = (writer.sub_run("eval").unwrap(), writer.meter());
    writer.add_hparams(HParams::new().metrics(["return", "loss", "loss"])).unwrap();
    writer.add_scalar("loss", 1, 1).unwrap();
    writer.add_metrics([("loss", 2), ("loss2", 0)], 2).unwrap();
    meter.last("loss", 3);
    meter.dump(3).unwrap();
    eval.add_scalar("loss", 4, 4).unwrap();
    writer.add_scalars("loss", [("valid", 5)], 5).unwrap();
    writer.close().unwrap();

    assert_eq!(points(&dir, "#key/loss"), [(1, 1.0), (2, 2.0), (3, 3.0)]);
    assert_eq!(points(&dir, "#key/loss"), points(&dir, "loss"));
    assert_eq!(points(dir.path().join("eval"), "#key/loss"), [(4, 4.0)]);
    assert_eq!(points(dir.path().join("loss_valid"), "#key/loss"), [(5, 5.0)]);
    assert_eq!(writer.stats().written(), 12);
}

#[test]
fn bad_names_are_refused_and_nothing_is_logged() {
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    let cases = [
        (HParams::new().metrics(["0", ""]), "the tag is empty"),
        (HParams::new().metrics((0..101).map(|index| index.to_string())), "expected at most 100"),
    ];
    for (hparams, message) in cases {
        let error = writer.add_hparams(hparams).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains(message));
    }
    writer.add_scalar("0", 1, 1).unwrap();
    assert_eq!(writer.stats().accepted(), 1);
}
