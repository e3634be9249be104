//! Reading scalars back, with checksums on.

use std::hint::black_box;
use std::path::Path;

use tensorlog::read::Run;

use crate::loggers::{Logger, Ours};
use crate::measure::{compare, medians, nanoseconds, scratch};
use crate::memory::peak_of_child;
use crate::scalars::{TAGS, log_all};

pub fn run() {
    println!("nanoseconds an event");
    for count in [1_000_000, 10_000_000] {
        let dir = scratch();
        log_all(&mut Ours::open(dir.path()), &TAGS, count);
        let file = dir.path().read_dir().unwrap().next().unwrap().unwrap().path();
        let [every_tag, one_tag, tfrecord] = medians(5, || {
            let every_tag = nanoseconds(|| assert_eq!(read_all(dir.path()), count));
            let points = Run::open(&dir).unwrap().scalars(TAGS[0]);
            let one_tag =
                nanoseconds(|| assert_eq!(black_box(points).flatten().count(), count / TAGS.len()));
            let config = tfrecord::RecordReaderConfig { check_integrity: true };
            let events = tfrecord::EventIter::open(&file, config).unwrap();
            let tfrecord =
                nanoseconds(|| assert_eq!(events.flat_map(black_box).count(), count + 1));
            [every_tag, one_tag, tfrecord].map(|time| time / count as f64)
        });
        compare(&format!("{count} events, Run::events"), every_tag, &[("tfrecord", tfrecord)]);
        compare(
            &format!("{count} events, Run::scalars of one tag"),
            one_tag,
            &[("tfrecord", tfrecord)],
        );
        println!("peak memory while reading: {:.1} MiB", peak_of_child("read", dir.path(), count));
    }
}

pub fn read_all(dir: &Path) -> usize {
    let events = Run::open(dir).unwrap().events();
    events.filter_map(|event| black_box(event.unwrap()).value().as_scalar()).count()
}
