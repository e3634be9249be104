//! What a scalar costs, and how soon it is in the file, while a long video is being encoded.

use std::time::{Duration, Instant};

use tensorlog::{SummaryWriter, Video};

use crate::measure::{nanoseconds, quantile, scratch};

const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
const SHAPE: [usize; 4] = [400, 256, 256, 3];

pub fn run() {
    let mut pixels = vec![0_u8; SHAPE.iter().product()];
    fastrand::Rng::with_seed(0).fill(&mut pixels);
    let dir = scratch();
    let writer = SummaryWriter::builder(&dir).flush_interval(FLUSH_INTERVAL).build().unwrap();
    let file = std::fs::read_dir(&dir).unwrap().next().unwrap().unwrap().path();
    let start = Instant::now();
    writer.add_video("video", Video::thwc(&pixels, SHAPE), 0).unwrap();

    let (mut calls, mut delays, mut logged_at) = (Vec::new(), Vec::new(), Vec::new());
    // The scalars are small, so the file is this long only once the video is in it.
    while file.metadata().unwrap().len() < 10 << 20 {
        logged_at.push(Instant::now());
        calls.push(nanoseconds(|| writer.add_scalar("x", 0.5, calls.len()).unwrap()) / 1e3);
        let written = logged_at.len().min(writer.stats().written() as usize);
        delays.extend(logged_at[delays.len()..written].iter().map(Instant::elapsed));
        std::thread::sleep(Duration::from_micros(200));
    }
    println!(
        "{} scalars in the {:.1?} that a video of {SHAPE:?} took",
        calls.len(),
        start.elapsed()
    );
    let [median, rare, worst] = [0.5, 0.999, 1.0 - 1e-9].map(|share| quantile(&mut calls, share));
    println!("microseconds for a call: median {median:.1}, p99.9 {rare:.1}, worst {worst:.1}");
    let intervals = delays.iter().max().unwrap().div_duration_f64(FLUSH_INTERVAL);
    println!("the longest that a point took to reach the file: {intervals:.2} flush intervals");
}
