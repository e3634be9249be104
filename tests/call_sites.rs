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
fn watching() -> Outcome {
    let dir = tempfile::tempdir()?;
    let (writer, step) = (SummaryWriter::new(&dir)?, 1);
    let activations = vec![0.5_f32; 4];
    writer.watch("blocks.1.mlp", &activations, step)?;
    writer.watch(format!("blocks.{}.mlp", 2), &activations[1..], step)?;
    writer.watch("mask", &[true, false], step)?;
    assert_eq!(writer.stats().accepted(), 0);
    Ok(())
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
fn the_meter() -> Outcome {
    let dir = tempfile::tempdir()?;
    let writer = SummaryWriter::new(&dir)?;
    let (loss, accuracy, batch_len, margin, norm, lr) = (0.5_f32, 0.9, 32_usize, -1, 2.0, 1e-3);
    let (episode_return, tokens, values, step) = (200_u32, 4096_u64, vec![0.1_f32, 0.2], 7_usize);
    let started = std::time::Instant::now();

    let meter = writer.meter();
    meter.mean("loss", loss);
    meter.weighted_mean("accuracy", accuracy, batch_len);
    meter.sum("episodes", 1);
    meter.min("margin", margin);
    meter.max("grad_norm", norm);
    meter.last("lr", lr);
    meter.window("return", episode_return, 100);
    meter.rate("tokens_per_second", tokens);
    let timer = meter.time("time/rollout");
    meter.histogram("advantages", &values);
    meter.histogram("advantages", &values[..1]);
    let clone = meter.clone();
    std::thread::spawn(move || drop((clone, timer))).join().unwrap();
    let row = meter.dump(step)?;
    println!("{row}");
    let loss: Option<f64> = row.get("loss");
    assert_eq!(loss, Some(0.5));

    writer.add_scalar("time/epoch", started.elapsed(), step)?;
    writer.add_hparams(tensorlog::HParams::new().set("lr", lr).metrics(["return", "loss"]))?;
    writer.close()?;
    assert_eq!(writer.stats().written(), 12);
    Ok(())
}

#[cfg(feature = "system")]
#[test]
fn system_metrics() -> Outcome {
    let dir = tempfile::tempdir()?;
    let writer = SummaryWriter::builder(&dir).system_metrics(Duration::from_secs(5)).build()?;
    writer.close()?;
    assert_eq!(std::fs::read_dir(&dir)?.count(), 2);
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

#[cfg(feature = "figures")]
#[test]
fn figures_and_onnx() -> Outcome {
    use tensorlog::{ConfusionMatrix, Heatmap};

    let dir = tempfile::tempdir()?;
    let (writer, step) = (SummaryWriter::new(&dir)?, 1);
    let model_bytes = std::fs::read("tests/onnx/models/loop.onnx")?;
    writer.add_onnx_graph(&model_bytes)?;

    let (weights, rows, columns) = (vec![0.5_f32; 4], 2, 2);
    let (tokens, names) = (vec![String::from("a"); 2], vec!["cat", "dog"]);
    let (truth, predicted) = (vec![0_i64, 1], vec![1_usize, 1]);
    writer.add_heatmap(
        "attention",
        Heatmap::new(&weights, [rows, columns]).row_labels(&tokens).column_labels(&tokens),
        step,
    )?;
    writer.add_confusion_matrix(
        "confusion",
        ConfusionMatrix::new(&truth, &predicted).labels(&names),
        step,
    )?;
    writer.close()?;
    assert_eq!(writer.stats().written(), 3);
    Ok(())
}
