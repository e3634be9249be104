//! The lock, sealing and shutdown under many threads.
//!
//! A model checker cannot see inside crossbeam's channel, so this tries many real interleavings.

use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use super::scripted::Scripted;
use crate::ErrorKind;

const THREADS: usize = 8;

#[test]
fn logging_flushing_and_closing_at_once_loses_nothing() {
    for round in 0..150 {
        let store = Scripted::default();
        let builder =
            store.builder().buffer_bytes(4096 << (round % 4)).flush_interval(Duration::ZERO);
        let writer = store.open(builder);
        let start = Barrier::new(THREADS);
        let work = |thread: usize| {
            let (mut random, writer) =
                (fastrand::Rng::with_seed(round * 100 + thread as u64), writer.clone());
            let tag = thread.to_string();
            start.wait();
            for step in 0..1_000_000 {
                if let Err(error) = writer.add_scalar(&tag, step, step) {
                    assert_eq!(error.kind(), ErrorKind::Closed);
                    return step;
                }
                match random.u32(..2000) {
                    0..2 => writer.close().unwrap(),
                    2..6 if writer.flush().is_ok() => {
                        assert_eq!(store.steps("", &tag).last(), Some(&step))
                    }
                    6..20 => _ = writer.sync(),
                    _ => {}
                }
            }
            panic!("no thread closed the writer")
        };
        let accepted: Vec<i64> = thread::scope(|scope| {
            let threads: Vec<_> =
                (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        for (thread, accepted) in accepted.into_iter().enumerate() {
            assert_eq!(
                store.steps("", &thread.to_string()),
                Vec::from_iter(0..accepted),
                "round {round}"
            );
        }
        assert_eq!(store.reports(), [""; 0]);
    }
}

/// As a task does when a thread pool moves it about.
#[test]
fn a_tag_passed_between_threads_stays_in_order() {
    let store = Scripted::default();
    let writer = store.open(store.builder().buffer_bytes(8192));
    let next_step = Mutex::new(0);
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                for _ in 0..3000 {
                    writer.add_scalar("noise", 0, 0).unwrap();
                    let mut step = next_step.lock().unwrap();
                    writer.add_scalar("shared", *step, *step).unwrap();
                    *step += 1;
                }
            });
        }
    });
    writer.close().unwrap();
    assert_eq!(store.steps("", "shared"), Vec::from_iter(0..THREADS as i64 * 3000));
}
