//! What a scalar costs.

use std::hint::black_box;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use crate::loggers::{Logger, Ours, TensorBoardRs, TfRecord};
use crate::measure::{compare, floor, medians, nanoseconds, quantile, scratch, spin};

pub const COUNT: usize = 1_000_000;
pub const TAGS: [&str; 4] = ["train/loss", "train/accuracy", "learning_rate", "grad_norm"];
const STEP_WORK: Duration = Duration::from_micros(50);

pub fn throughput() {
    println!("nanoseconds a scalar");
    let [ours, ours_file, tfrecord, tfrecord_file, rs, rs_file] = medians(7, || {
        let rounds =
            [burst::<Ours>(&TAGS), burst::<TfRecord>(&TAGS), burst::<TensorBoardRs>(&TAGS)];
        rounds.as_flattened().try_into().unwrap()
    });
    compare("in the caller", ours, &[("tfrecord", tfrecord), ("tensorboard-rs", rs)]);
    compare(
        "through to the file",
        ours_file,
        &[("tfrecord", tfrecord_file), ("tensorboard-rs", rs_file)],
    );

    let [ours, tfrecord, rs] =
        medians(7, || [paced::<Ours>(), paced::<TfRecord>(), paced::<TensorBoardRs>()]);
    compare("in the caller, paced", ours, &[("tfrecord", tfrecord), ("tensorboard-rs", rs)]);

    let [metrics, keys, tfrecord] = medians(7, || {
        let metrics = in_lists(|writer, list, step| writer.add_metrics(list, step));
        let keys = in_lists(|writer, list, step| writer.add_scalars("chart", list, step));
        [metrics, keys, burst::<TfRecord>(&TAGS)[0]]
    });
    compare("add_metrics of four, in the caller", metrics, &[("tfrecord", tfrecord)]);
    compare("add_scalars of four, in the caller", keys, &[("tfrecord", tfrecord)]);

    let tags: Vec<String> = (0..10_000).map(|index| format!("layer{index}/norm")).collect();
    let [ours, ours_file, tfrecord, tfrecord_file] = medians(5, || {
        [burst::<Ours>(&tags), burst::<TfRecord>(&tags)].as_flattened().try_into().unwrap()
    });
    compare("10,000 tags, in the caller", ours, &[("tfrecord", tfrecord)]);
    compare("10,000 tags, through to the file", ours_file, &[("tfrecord", tfrecord_file)]);

    for threads in [2, 8] {
        let [ours, tfrecord] = medians(5, || contended(threads));
        compare(
            &format!("{threads} threads, through to the file"),
            ours,
            &[("tfrecord", tfrecord)],
        );
    }

    let [clock, write] = medians(5, || {
        let clock = nanoseconds(|| (0..COUNT).for_each(|_| _ = black_box(SystemTime::now())));
        [clock / COUNT as f64, write_floor()]
    });
    floor("SystemTime::now", clock);
    floor("write of the same bytes", write);
}

pub fn log_all(logger: &mut impl Logger, tags: &[impl AsRef<str>], count: usize) {
    for step in 0..count / tags.len() {
        for tag in black_box(tags) {
            logger.scalar(tag.as_ref(), step as f32, step);
        }
    }
}

/// Back-to-back calls: the time until the last returns, and until all are written.
pub fn burst<L: Logger>(tags: &[impl AsRef<str>]) -> [f64; 2] {
    let dir = scratch();
    let mut logger = L::open(dir.path());
    let calls = nanoseconds(|| log_all(&mut logger, tags, COUNT));
    [calls, calls + nanoseconds(|| logger.finish())].map(|time| time / COUNT as f64)
}

/// The time in the caller for each value, when one call takes all four.
fn in_lists(log: impl Fn(&Ours, [(&str, f32); 4], usize) -> tensorlog::Result<()>) -> f64 {
    let dir = scratch();
    let writer = Ours::open(dir.path());
    let call = |step| log(&writer, black_box(TAGS).map(|tag| (tag, step as f32)), step).unwrap();
    nanoseconds(|| (0..COUNT / TAGS.len()).for_each(call)) / COUNT as f64
}

/// Four scalars, then some work. The time includes a quarter of reading the stopwatch.
fn paced<L: Logger>() -> f64 {
    const STEPS: usize = 10_000;
    let dir = scratch();
    let mut logger = L::open(dir.path());
    let step = |step| {
        spin(STEP_WORK);
        nanoseconds(|| black_box(TAGS).iter().for_each(|tag| logger.scalar(tag, 0.5, step)))
    };
    (0..STEPS).map(step).sum::<f64>() / (STEPS * TAGS.len()) as f64
}

/// tfrecord's writer cannot be shared, so it sits behind a mutex.
fn contended(threads: usize) -> [f64; 2] {
    let race = |log: &(dyn Fn(&str, usize) + Sync)| {
        std::thread::scope(|scope| {
            for thread in 0..threads {
                let tag = format!("worker{thread}/loss");
                scope.spawn(move || (0..COUNT / threads).for_each(|step| log(&tag, step)));
            }
        });
    };
    let dir = scratch();
    let (ours, theirs) = (Ours::open(dir.path()), Mutex::new(TfRecord::open(dir.path())));
    let ours = nanoseconds(|| {
        race(&|tag, step| ours.add_scalar(tag, 0.5, step).unwrap());
        ours.flush().unwrap();
    });
    let theirs = nanoseconds(|| {
        race(&|tag, step| theirs.lock().unwrap().scalar(tag, 0.5, step));
        theirs.lock().unwrap().finish();
    });
    [ours, theirs].map(|time| time / COUNT as f64)
}

fn write_floor() -> f64 {
    let dir = scratch();
    log_all(&mut Ours::open(dir.path()), &TAGS, COUNT);
    let bytes =
        std::fs::read(dir.path().read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    let mut copy = std::fs::File::create(dir.path().join("copy")).unwrap();
    nanoseconds(|| bytes.chunks(1 << 20).for_each(|chunk| copy.write_all(chunk).unwrap()))
        / COUNT as f64
}

pub fn latency() {
    const SHARES: [f64; 3] = [0.5, 0.99, 0.999];
    fn percentiles(mut call: impl FnMut(&str, usize)) -> [f64; 3] {
        let mut times = Vec::with_capacity(100_000);
        for step in 0..times.capacity() / TAGS.len() {
            spin(STEP_WORK);
            times.extend(black_box(TAGS).map(|tag| nanoseconds(|| call(tag, step))));
        }
        SHARES.map(|share| quantile(&mut times, share))
    }
    fn of<L: Logger>() -> [f64; 3] {
        let dir = scratch();
        let mut logger = L::open(dir.path());
        percentiles(|tag, step| logger.scalar(tag, 0.5, step))
    }

    println!("nanoseconds for one call in the paced loop, with the stopwatch's own");
    let times: [f64; 12] = medians(3, || {
        let rounds =
            [of::<Ours>(), of::<TfRecord>(), of::<TensorBoardRs>(), percentiles(|_, _| ())];
        rounds.as_flattened().try_into().unwrap()
    });
    for (index, name) in ["p50", "p99", "p99.9"].into_iter().enumerate() {
        compare(
            name,
            times[index],
            &[("tfrecord", times[3 + index]), ("tensorboard-rs", times[6 + index])],
        );
        floor(&format!("stopwatch alone, {name}"), times[9 + index]);
    }
}
