//! Named metrics and text columns. What TensorBoard's table makes of them is for `tests/python`.

use tensorlog::read::{HParam, Run};
use tensorlog::{ErrorKind, HParams, SummaryWriter};

use crate::{points, watched};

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

#[test]
fn a_value_in_a_text_column_is_read_under_its_own_name() {
    let dir = tempfile::tempdir().unwrap();
    let hparams = HParams::new()
        .set("clip", None::<f64>)
        .set("floor", f32::NEG_INFINITY)
        .set("limit", None::<u32>)
        .set("limit (as text)", "7")
        .set("loss", f64::NAN)
        .set("note (as text)", "my own name")
        .set("seed", u64::MAX);
    SummaryWriter::new(&dir).unwrap().add_hparams(hparams).unwrap();

    let expected = [
        ("clip", "None"),
        ("floor", "-inf"),
        ("limit", "None"),
        ("limit (as text)", "7"),
        ("loss", "NaN"),
        ("note (as text)", "my own name"),
        ("seed", "18446744073709551615"),
    ];
    let expected = expected.map(|(name, text)| (name.to_owned(), HParam::Text(text.to_owned())));
    assert_eq!(Run::open(&dir).unwrap().hparams().unwrap(), expected.into());
}

#[test]
fn a_resume_compares_a_text_column_under_its_own_name() {
    let dir = tempfile::tempdir().unwrap();
    let reports_of = |clip: tensorlog::HParam| {
        let (builder, reports) = watched(&dir);
        let writer = builder.build().unwrap();
        writer.add_hparams(HParams::new().set("clip", clip)).unwrap();
        writer.close().unwrap();
        reports.try_iter().map(|error| error.to_string()).collect::<Vec<_>>()
    };
    // Version 0.1 stored `None` like this.
    assert_eq!(reports_of("None".into()), [""; 0]);
    assert_eq!(reports_of(None::<f64>.into()), [""; 0]);
    let reports = reports_of(f64::INFINITY.into());
    assert!(matches!(&reports[..], [one] if one.contains("\"clip\" is not")), "{reports:?}");
}
