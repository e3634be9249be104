//! Peak resident memory, each case in a fresh process. This reads `/proc`, so it needs Linux.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tensorlog::{Audio, Embedding, Image, Mesh, PrCurve, Stall, SummaryWriter, Tensor, Video};

use crate::measure::scratch;

const THREADS: usize = 8;
const CHILD: &str = "--child";

type Log = fn(&SummaryWriter, &str, usize) -> tensorlog::Result<()>;

/// Each kind of event, with enough of them to fill the buffer several times.
const KINDS: [(&str, usize, Log); 13] = [
    ("scalars", 20_000_000, |writer, tag, step| writer.add_scalar(tag, 0.5, step)),
    ("tags in 100 sub-runs", 5_000_000, |writer, tag, step| {
        writer.sub_run((step % 100).to_string())?.add_scalar(format!("{tag}{step}"), 0.5, step)
    }),
    ("short texts", 2_000_000, |writer, tag, step| writer.add_text(tag, "a short note", step)),
    ("histograms", 400_000, |writer, tag, step| writer.add_histogram(tag, &[1, 2, 4, 8], step)),
    ("PR curves", 100_000, |writer, tag, step| {
        writer.add_pr_curve(tag, PrCurve::new(&[true, false], &[0.9, 0.2]), step)
    }),
    ("small meshes", 800_000, |writer, tag, step| {
        writer.add_mesh(tag, Mesh::new(&[[0.0; 3]; 3]).faces(&[[0, 1, 2]]), step)
    }),
    ("1,000 strings", 20_000, |writer, tag, step| {
        writer.add_tensor(tag, Tensor::strings(&["a"; 1000], [1000]), step)
    }),
    ("tensors of 150 kB", 4000, |writer, tag, step| {
        writer.add_tensor(tag, Tensor::new(&PIXELS, [PIXELS.len()]), step)
    }),
    ("small images", 100_000, |writer, tag, step| {
        writer.add_image(tag, Image::hwc(&PIXELS[..3072], [32, 32, 3]), step)
    }),
    ("images", 4000, |writer, tag, step| {
        writer.add_image(tag, Image::hwc(&PIXELS, [224, 224, 3]), step)
    }),
    ("videos", 1600, |writer, tag, step| {
        writer.add_video(tag, Video::thwc(&PIXELS, [4, 112, 112, 3]), step)
    }),
    ("audio", 4000, |writer, tag, step| writer.add_audio(tag, Audio::mono(&FLOATS, 16_000), step)),
    ("embeddings", 800, |writer, tag, step| {
        writer.add_embedding(tag, Embedding::new(&FLOATS, [1000, 32]), step)
    }),
];

static PIXELS: [u8; 224 * 224 * 3] = [7; 224 * 224 * 3];
static FLOATS: [f32; 32_000] = [-0.123_456_78; 32_000];

pub fn run() {
    println!("peak MiB of the whole process, with {THREADS} threads and the default 64 MiB buffer");
    for (kind, count, _) in KINDS {
        let [working, stalled] = ["working", "stalled"]
            .map(|disk| peak_of_child(&format!("{disk} {kind}"), scratch().path(), count));
        println!("{kind:<24} working disk {working:>6.1} | stalled disk {stalled:>6.1}");
    }
}

pub fn peak_of_child(case: &str, dir: &Path, count: usize) -> f64 {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args([CHILD, case, &count.to_string()]).arg(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

/// Does one case and prints the peak in KiB, if that is what this process is for.
pub fn act_as_child() -> bool {
    let arguments: Vec<String> = env::args().collect();
    let [_, flag, case, count, dir] = &arguments[..] else { return false };
    if flag != CHILD {
        return false;
    }
    let (count, dir) = (count.parse().unwrap(), Path::new(dir));
    match case.split_once(' ') {
        None => assert_eq!(crate::reading::read_all(dir), count),
        Some((disk, kind)) => {
            let (.., log) = KINDS.into_iter().find(|(name, ..)| *name == kind).unwrap();
            flood(&dir.join("run"), log, count, disk == "stalled");
        }
    }
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{}", peak.trim_end_matches("kB"));
    true
}

fn flood(dir: &Path, log: Log, count: usize, is_stalled: bool) {
    let writer =
        SummaryWriter::builder(dir).when_stalled(Stall::Discard).on_error(|_| ()).build().unwrap();
    if is_stalled {
        // With a file in the directory's place, every write fails.
        fs::remove_dir_all(dir).unwrap();
        fs::write(dir, "").unwrap();
    }
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            let (writer, tag) = (&writer, format!("worker{thread}/episode_reward"));
            scope.spawn(move || {
                (0..count / THREADS).for_each(|step| log(writer, &tag, step).unwrap())
            });
        }
    });
    assert_eq!(writer.close().is_err(), is_stalled);
    assert_eq!(writer.stats().written(), if is_stalled { 0 } else { count as u64 });
}
