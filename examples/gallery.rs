//! Puts something on every TensorBoard dashboard: `gallery [LOG_DIR]`.

use std::f32::consts::TAU;
use std::path::PathBuf;

use tensorlog::{
    Audio, Embedding, Graph, HParams, Image, Images, Layout, Mesh, Node, PrCurve, Result, Status,
    SummaryWriter, Text, Video,
};

const SIDE: usize = 96;

fn main() -> Result<()> {
    let log_dir = PathBuf::from(std::env::args_os().nth(1).unwrap_or("runs/gallery".into()));
    // Running it again replaces what it showed before.
    let open = |name| SummaryWriter::builder(log_dir.join(name)).purge_step(0).build();

    for (name, lr, optimizer) in [("slow", 0.01, "sgd"), ("fast", 0.05, "adam")] {
        let writer = open(name)?;
        writer.add_hparams(
            HParams::new().set("lr", lr).set("optimizer", optimizer).set("amp", lr > 0.02),
        )?;
        curves(&writer, lr)?;
        writer.add_status(Status::Success)?;
        writer.close()?;
    }

    let writer = open("media")?;
    for log in [pictures, sound, words, points, torus, model] {
        log(&writer)?;
    }
    writer.close()?;
    println!("To see the gallery:\n\n    tensorboard --logdir {log_dir:?}");
    Ok(())
}

fn normal(random: &mut fastrand::Rng) -> f32 {
    (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos()
}

/// Scalars, custom scalars, histograms, distributions and PR curves.
fn curves(writer: &SummaryWriter, lr: f32) -> Result<()> {
    let layout = Layout::new()
        .multiline("Training", "Losses", ["loss/train", "loss/valid"])
        .margin("Training", "Reward", ["reward/mean", "reward/low", "reward/high"]);
    writer.add_custom_scalars(layout)?;

    let random = &mut fastrand::Rng::with_seed(lr.to_bits().into());
    for step in 0..=100_u8 {
        let skill = 1.0 - (-lr * f32::from(step)).exp();
        let (loss, reward, doubt) =
            (1.05 - skill + 0.02 * normal(random), 10.0 * skill, 2.5 - 2.0 * skill);
        writer.add_metrics([("loss/train", loss), ("loss/valid", 0.8 * loss + 0.2)], step)?;
        writer.add_metrics(
            [
                ("reward/mean", reward),
                ("reward/low", reward - doubt),
                ("reward/high", reward + doubt),
            ],
            step,
        )?;
        if step % 5 == 0 {
            let labels: Vec<bool> = (0..5000).map(|_| random.bool()).collect();
            let centre = |&label: &bool| if label { 2.5 * skill } else { -2.5 * skill };
            let logits: Vec<f32> =
                labels.iter().map(|label| centre(label) + normal(random)).collect();
            let scores: Vec<f32> =
                logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect();
            writer.add_histogram("logits", &logits, step)?;
            writer.add_pr_curve("detector", PrCurve::new(&labels, &scores), step)?;
        }
    }
    Ok(())
}

/// A ball on a gradient, as rows of RGB pixels.
fn scene(time: f32) -> Vec<f32> {
    let pixel = |index: usize| {
        let (x, y) = ((index % SIDE) as f32 / SIDE as f32, (index / SIDE) as f32 / SIDE as f32);
        let from_ball =
            (x - 0.5 - 0.25 * (TAU * time).cos()).hypot(y - 0.5 - 0.25 * (TAU * time).sin());
        if from_ball < 0.15 { [1.0, 0.55, 0.1] } else { [0.1, 0.2 + 0.4 * x, 0.4 + 0.5 * y] }
    };
    (0..SIDE * SIDE).flat_map(pixel).collect()
}

fn pictures(writer: &SummaryWriter) -> Result<()> {
    let frames: Vec<f32> = (0..12_u8).flat_map(|frame| scene(f32::from(frame) / 12.0)).collect();
    let shape = [12, SIDE, SIDE, 3];
    writer.add_images("pictures/grid", Images::nhwc(&frames, shape).columns(4).gap(2), 0)?;
    writer.add_video("pictures/video", Video::thwc(&frames, shape).fps(12), 0)?;
    let still = scene(0.5);
    writer.add_image(
        "pictures/boxes",
        Image::hwc(&still, [SIDE, SIDE, 3]).boxes(&[[8, 32, 40, 64]]).labels(&["ball"]),
        0,
    )
}

fn sound(writer: &SummaryWriter) -> Result<()> {
    let seconds = (0..32_000_u16).map(|sample| f32::from(sample) / 16_000.0);
    let chime: Vec<f32> = seconds.map(|t| (TAU * 440.0 * t).sin() * (-3.0 * t).exp()).collect();
    writer.add_audio("chime", Audio::mono(&chime, 16_000), 0)
}

fn words(writer: &SummaryWriter) -> Result<()> {
    writer.add_text("text/markdown", "The loss **converged** after `100` steps.", 0)?;
    writer.add_text("text/verbatim", Text::verbatim("def __init__(self):\n    return x*y*z"), 0)?;
    writer.add_text(
        "text/table",
        Text::table(&[["prompt", "answer"], ["2 * 3 * 4", "<b>24</b>"]]),
        0,
    )
}

fn points(writer: &SummaryWriter) -> Result<()> {
    const COLORS: [[u8; 3]; 3] = [[230, 60, 60], [40, 170, 80], [50, 110, 240]];
    let random = &mut fastrand::Rng::with_seed(3);
    let (mut vectors, mut names, mut sprites) = (Vec::new(), Vec::new(), Vec::new());
    for cluster in (0..3).cycle().take(300) {
        vectors.extend((0..8).map(|axis| normal(random) + if axis == cluster { 6.0 } else { 0.0 }));
        names.push(["red", "green", "blue"][cluster]);
        sprites.extend(COLORS[cluster].repeat(8 * 8));
    }
    let sprites = Images::nhwc(&sprites, [300, 8, 8, 3]);
    writer.add_embedding(
        "clusters",
        Embedding::new(&vectors, [300, 8]).labels(&names).sprites(sprites),
        0,
    )
}

fn torus(writer: &SummaryWriter) -> Result<()> {
    const STEPS: u32 = 32;
    let index = |i: u32, j: u32| i % STEPS * STEPS + j % STEPS;
    let (mut vertices, mut colors, mut faces) = (Vec::new(), Vec::new(), Vec::new());
    for (i, j) in (0..STEPS).flat_map(|i| (0..STEPS).map(move |j| (i, j))) {
        let [around, through] = [i, j].map(|step| TAU * step as f32 / STEPS as f32);
        let radius = 1.0 + 0.4 * through.cos();
        vertices.push([radius * around.cos(), radius * around.sin(), 0.4 * through.sin()]);
        colors.push(
            [around.cos(), around.sin(), through.sin()].map(|wave| (140.0 + 110.0 * wave) as u8),
        );
        faces.push([index(i, j), index(i + 1, j), index(i + 1, j + 1)]);
        faces.push([index(i, j), index(i + 1, j + 1), index(i, j + 1)]);
    }
    let config = r#"{"camera": {"cls": "PerspectiveCamera", "fov": 50}}"#;
    writer.add_mesh("torus", Mesh::new(&vertices).faces(&faces).colors(&colors).config(config), 0)
}

fn model(writer: &SummaryWriter) -> Result<()> {
    let graph = Graph::new()
        .node(Node::new("tokens", "Input").shape([-1, 128]))
        .node(Node::new("embed", "Embedding").input("tokens").shape([-1, 128, 256]))
        .node(
            Node::new("attend", "Attention")
                .input("embed")
                .attribute("heads", 8)
                .shape([-1, 128, 256]),
        )
        .node(Node::new("residual", "Add").input("embed").input("attend").shape([-1, 128, 256]))
        .node(Node::new("logits", "Linear").input("residual").shape([-1, 128, 50_257]));
    writer.add_graph(graph)
}
