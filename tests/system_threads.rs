//! What system metrics leave behind in the process. This is the only test in its process.

#![cfg(all(feature = "system", target_os = "linux"))]

use std::time::{Duration, Instant};

use tensorlog::SummaryWriter;

fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

fn file_limit() -> libc::rlimit {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) }, 0);
    limit
}

#[test]
fn no_thread_outlives_the_writer_and_the_file_limit_is_kept() {
    // SAFETY: as above.
    let set = unsafe {
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 200, ..file_limit() })
    };
    assert_eq!(set, 0);
    let (dir, before) = (tempfile::tempdir().unwrap(), threads());
    for is_closed in [true, false] {
        let builder = SummaryWriter::builder(&dir).system_metrics(Duration::from_secs(3600));
        let writer = builder.purge_step(0).build().unwrap();
        assert!(threads() > before);
        if is_closed {
            writer.close().unwrap()
        } else {
            drop(writer)
        }

        // Linux lists a thread for a moment after it has been joined.
        let deadline = Instant::now() + Duration::from_secs(10);
        while threads() > before {
            assert!(Instant::now() < deadline, "a thread is still running");
            std::thread::yield_now();
        }
    }
    assert_eq!(file_limit().rlim_cur, 200);
}
