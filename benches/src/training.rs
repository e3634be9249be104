//! What a whole program notices.

use std::fs;
use std::time::Duration;

use tensorlog::SummaryWriter;

use crate::measure::{medians, nanoseconds, scratch};

/// The `digits` example's loop, with all its logging and with a disabled writer.
pub fn slowdown() {
    let time =
        |writer: &SummaryWriter| nanoseconds(|| crate::train::train(writer, |_, _| ()).unwrap());
    let [on, off, ratio] = medians(21, || {
        let dir = scratch();
        let (on, off) =
            (time(&SummaryWriter::new(&dir).unwrap()), time(&SummaryWriter::disabled()));
        [on / 1e6, off / 1e6, on / off]
    });
    println!(
        "digits: {on:.1} ms with logging, {off:.1} ms without: {:+.1}%",
        100.0 * (ratio - 1.0)
    );
}

/// This reads `/proc`, so it needs Linux.
pub fn idle() {
    const WAIT: Duration = Duration::from_secs(10);
    let cpu_nanoseconds = || -> f64 {
        let threads = fs::read_dir("/proc/self/task").unwrap();
        let stats = threads
            .map(|thread| fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap());
        stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    let dir = scratch();
    let writer = SummaryWriter::new(&dir).unwrap();
    writer.add_scalar("x", 0, 0).unwrap();
    writer.flush().unwrap();
    let before = cpu_nanoseconds();
    std::thread::sleep(WAIT);
    let share = (cpu_nanoseconds() - before) / WAIT.as_nanos() as f64;
    println!("an idle writer uses {:.3}% of a core", 100.0 * share);
}
