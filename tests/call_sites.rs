//! Calls that programs are written against. They must compile, and succeed, in every release.
//!
//! Those of an earlier release are in a file of their own, which is never edited.

#[path = "call_sites/v0_1.rs"]
mod v0_1;

use tensorlog::SummaryWriter;

type Outcome = Result<(), Box<dyn std::error::Error>>;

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
    use std::time::Duration;

    let dir = tempfile::tempdir()?;
    let writer = SummaryWriter::builder(&dir).system_metrics(Duration::from_secs(5)).build()?;
    writer.close()?;
    assert_eq!(std::fs::read_dir(&dir)?.count(), 2);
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

#[test]
fn trials_and_curves() -> Outcome {
    use tensorlog::read::{Curve, LogDir};

    let dir = tempfile::tempdir()?;
    for seed in [1, 3] {
        SummaryWriter::new(dir.path().join(format!("seed{seed}")))?.add_scalar("loss", seed, 7)?;
    }
    let mut curves: Vec<Curve> = Vec::new();
    for trial in LogDir::open(&dir)?.trials()? {
        for (_, run) in trial.runs() {
            curves.push(run.scalars("loss").collect::<Result<_, _>>()?);
        }
    }
    let means = Curve::mean(&curves);
    assert_eq!((means[0].step(), means[0].value(), means[0].count()), (7, 2.0, 2));
    assert_eq!(Curve::mean([&curves[0], &curves[1]]), means);
    assert_eq!(Curve::mean(curves), means);
    Ok(())
}
