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
    let percent_of_a_core = |writer: SummaryWriter| {
        writer.add_scalar("x", 0, 0).unwrap();
        writer.flush().unwrap();
        let before = cpu_nanoseconds();
        std::thread::sleep(WAIT);
        100.0 * (cpu_nanoseconds() - before) / WAIT.as_nanos() as f64
    };
    let (dir, sampled_dir) = (scratch(), scratch());
    let idle = percent_of_a_core(SummaryWriter::new(&dir).unwrap());
    println!("an idle writer uses {idle:.3}% of a core");
    let sampled = SummaryWriter::builder(&sampled_dir).system_metrics(Duration::from_secs(5));
    let sampled = percent_of_a_core(sampled.build().unwrap());
    println!("with system metrics every 5 s, it uses {sampled:.3}% of a core");
}
