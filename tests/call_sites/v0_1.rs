//! Calls that programs are written against. They must compile, and succeed, in every release.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime};

use tensorlog::{Bins, ErrorKind, Histogram, Scalar, Stall, Step, SummaryWriter, Tag};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn handles_and_errors_can_be_shared() {
    fn shareable<T: Clone + Send + Sync + std::fmt::Debug + 'static>(value: T) -> String {
        format!("{value:?}")
    }
    assert_eq!(shareable(SummaryWriter::disabled()), "SummaryWriter { log_dir: None }");
    assert!(shareable(SummaryWriter::new("").unwrap_err()).starts_with("InvalidInput: "));
}

#[test]
fn building_scalars_and_histograms() -> Outcome {
    let dir = tempfile::tempdir()?;
    assert!(SummaryWriter::builder(&dir).timestamped().build()?.is_enabled());
    let writer = SummaryWriter::builder(&dir)
        .flush_interval(Duration::from_millis(100))
        .buffer_bytes(64 << 20)
        .when_stalled(Stall::Fail)
        .on_error(|error| eprintln!("{error}"))
        .filename_suffix(".trial3")
        .purge_step(5000)
        .rotate_bytes(1 << 30)
        .rotate_interval(Duration::from_secs(600))
        .ranks(tensorlog::Ranks::RunPerRank)
        .build()?;

    let (loss, lr, step, name) = (0.5_f32, 1e-3_f64, 3_usize, String::from("name"));
    writer.add_scalar("train/loss", loss, step)?;
    writer.add_scalar(&name, 0.5, 3)?;
    writer.add_scalar(
        Tag::new("lr").description("cosine"),
        lr,
        Step::new(step).wall_time(SystemTime::now()),
    )?;
    for (value, step) in [7_u128].iter().zip(&[3_u8]) {
        writer.add_scalar("references", value, step)?;
    }
    writer.add_scalar("flag", true, 0u64)?;
    writer.add_metrics([("loss", 0.3), ("accuracy", 0.9)], step)?;
    writer.add_metrics([("mixed/a", Scalar::from(loss)), ("mixed/b", lr.into())], step)?;
    let (hashed, ordered) = (HashMap::from([(name.clone(), 1_u32)]), BTreeMap::from([(name, 2.0)]));
    writer.add_metrics(&hashed, step)?;
    writer.add_metrics(&ordered, step)?;
    writer.add_scalars("loss", [("train", 0.3), ("valid", 0.4)], step)?;
    writer.add_scalars("maps", &hashed, step)?;
    let eval: SummaryWriter = writer.sub_run("eval")?;

    let weights = vec![0.1_f32, 0.2];
    let (min, right_edges, counts) = (0.0, vec![1.0, 2.0], vec![3_u64, 4]);
    eval.add_histogram("w", &weights, step)?;
    eval.add_histogram("w", &weights[..1], step)?;
    eval.add_histogram("w", &[1_u8, 2], step)?;
    eval.add_histogram("w", &weights.iter().collect::<Vec<_>>(), step)?;
    for bins in [Bins::Uniform(64), Bins::Auto, Bins::TensorFlow, Bins::Edges(vec![0.0, 1.0])] {
        eval.add_histogram("w", Histogram::new(&weights).bins(bins), step)?;
    }
    eval.add_histogram("w", Histogram::from_buckets(min, &right_edges, &counts), step)?;

    writer.flush()?;
    writer.sync()?;
    tensorlog::flush_all()?;
    writer.close()?;
    assert_eq!(writer.stats().written(), 23);
    assert!(writer.flush().is_err_and(|error| error.kind() == ErrorKind::Closed));
    Ok(())
}

#[test]
fn lists_may_be_borrowed_and_errors_may_be_io_errors() -> std::io::Result<()> {
    let dir = tempfile::tempdir()?;
    let writer = SummaryWriter::new(&dir)?;
    let (owned, lent) = (vec![(String::from("a"), 0.5_f32)], [("b", 1), ("c", 2)]);
    writer.add_metrics(&owned, 1)?;
    writer.add_metrics(&lent[..], 1)?;
    writer.add_scalars("chart", &owned, 1)?;
    writer.add_scalars("chart", owned, 2)?;
    writer.close()?;
    assert_eq!(writer.stats().written(), 5);

    let error = std::io::Error::from(SummaryWriter::new("").unwrap_err());
    assert_eq!(error.kind(), std::io::ErrorKind::InvalidInput);
    assert!(!SummaryWriter::default().is_enabled());
    Ok(())
}

#[cfg(feature = "media")]
#[test]
fn every_other_kind() -> Outcome {
    use tensorlog::{Audio, Embedding, HParams, Image, Images, Mesh, PrCurve, Text, Video};

    let dir = tempfile::tempdir()?;
    let (writer, step) = (SummaryWriter::new(&dir)?, 1);
    let (n, t, d, h, w) = (1, 1, 12, 2, 2);
    let pixels = vec![0.5_f32; 3 * h * w];
    let png_jpeg_or_gif = b"GIF89a\x01\0\x01\0\0\0\0;".to_vec();
    writer.add_image("x", Image::chw(&pixels, [3, h, w]), step)?;
    writer.add_image("x", Image::hwc(&pixels, [h, w, 3]).range(-1.0..=1.0), step)?;
    writer.add_image("x", Image::hw(&pixels, [h, 3 * w]).normalize(), step)?;
    writer.add_image("x", Image::encoded(&png_jpeg_or_gif), step)?;
    writer.add_images("batch", Images::nchw(&pixels, [n, 3, h, w]), step)?;
    writer.add_images("batch", Images::nhwc(&pixels, [n, h, w, 3]), step)?;
    writer.add_video("rollout", Video::tchw(&pixels, [t, 3, h, w]).fps(10), step)?;
    writer.add_video("rollout", Video::thwc(&pixels, [t, h, w, 3]), step)?;

    let (samples, output, names) = (vec![0.0_f32; 4], String::from("out"), vec![String::from("a")]);
    writer.add_audio("clip", Audio::mono(&samples, 16_000), step)?;
    writer.add_audio("clip", Audio::interleaved(&samples, 2, 16_000), step)?;
    writer.add_text("notes", "**Markdown**", step)?;
    writer.add_text("stdout", Text::verbatim(&output), step)?;
    writer.add_text("table", Text::table(std::slice::from_ref(&names)), step)?;
    writer.add_hparams(
        HParams::new().set("lr", 1e-3).set("optimizer", "adam").set("amp", true).set("seed", 7u64),
    )?;

    let (labels, scores) = (vec![true], vec![0.5]);
    writer.add_pr_curve("pr", PrCurve::new(&labels, &scores), step)?;
    writer.add_embedding("words", Embedding::new(&pixels, [n, d]).labels(&names), step)?;
    let (vertices, faces, colors) = (vec![[0.0_f32; 3]], vec![[0_u32; 3]], vec![[0_u8; 3]]);
    writer.add_mesh("shape", Mesh::new(&vertices).faces(&faces).colors(&colors), step)?;
    writer.close()?;
    assert_eq!(writer.stats().written(), 17);
    Ok(())
}
