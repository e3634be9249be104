//! Random calls and faults against a simple model: each run is the list of its accepted steps.

use fastrand::Rng;

use super::scripted::{Fault, ROOT, Scripted};
use crate::{ErrorKind, SummaryWriter};

const RUNS: [&str; 3] = ["", "a", "a/b"];

struct Model {
    store: Scripted,
    /// Each with the index of its run. The first is the root.
    handles: Vec<(SummaryWriter, usize)>,
    accepted: [Vec<i64>; 3],
    /// A fault has been set, and no flush has succeeded since it was healed.
    may_fail: bool,
    is_healthy: bool,
    is_closed: bool,
}

impl Model {
    fn act(&mut self, random: &mut Rng, step: i64) {
        let index = random.usize(..self.handles.len());
        let (handle, run) = self.handles[index].clone();
        match random.u8(..100) {
            0..60 => {
                for step in step..step + random.i64(1..40) {
                    let result = handle.add_scalar("x", step, step);
                    self.accepted[run].extend(self.succeeded(result).then_some(step));
                }
            }
            60..70 => {
                let result = if random.bool() { handle.flush() } else { handle.sync() };
                assert!(result.is_ok() || !self.is_healthy || self.is_closed, "{result:?}");
                if self.succeeded(result) {
                    self.may_fail &= !self.is_healthy;
                    self.assert_written(true);
                }
            }
            70..75 => self.handles.push((handle, run)),
            75..80 if index > 0 => drop(self.handles.remove(index)),
            80..86 if run < 2 && !self.is_closed => {
                self.handles.push((handle.sub_run(["a", "b"][run]).unwrap(), run + 1));
            }
            86..90 => {
                let faults = [Fault::Short, Fault::Full, Fault::Unacknowledged, Fault::Junk];
                self.store.fail_after(random.usize(..3000), faults[random.usize(..4)]);
                (self.is_healthy, self.may_fail) = (false, true);
            }
            90..93 => {
                let broken = format!("{ROOT}/{}", RUNS[random.usize(1..3)]);
                self.store.disk().broken_dir = Some(broken.into());
                (self.is_healthy, self.may_fail) = (false, true);
            }
            93..98 => {
                self.store.disk().broken_dir = None;
                self.store.heal();
                self.is_healthy = true;
            }
            98 if run > 0 => _ = handle.close(),
            99 if random.u8(..4) == 0 => self.close(),
            _ => self.assert_written(false),
        }
    }

    fn succeeded(&self, result: crate::Result<()>) -> bool {
        match result.as_ref().map_err(crate::Error::kind) {
            Ok(()) => assert!(!self.is_closed),
            Err(ErrorKind::Closed) => assert!(self.is_closed),
            Err(kind) => assert!(kind == ErrorKind::Io && self.may_fail, "{result:?}"),
        }
        result.is_ok()
    }

    /// The files always hold a prefix of what was accepted. Returns how many events that is.
    fn count_written(&self, must_be_all: bool) -> u64 {
        let count = |(run, accepted): (&&str, &Vec<i64>)| {
            let written = self.store.steps(run, "x");
            assert!(
                accepted.starts_with(&written) && (written.len() == accepted.len() || !must_be_all)
            );
            written.len() as u64
        };
        RUNS.iter().zip(&self.accepted).map(count).sum()
    }

    fn assert_written(&self, must_be_all: bool) {
        let counted = self.handles[0].0.stats().written();
        assert!(counted <= self.count_written(must_be_all));
    }

    fn close(&mut self) {
        let root = &self.handles[0].0;
        let result = root.close();
        assert!(result.is_ok() || !self.is_healthy || self.is_closed, "{result:?}");
        self.is_closed = true;
        self.assert_written(result.is_ok());
        let (stats, accepted) = (root.stats(), self.accepted.concat().len() as u64);
        assert_eq!((stats.accepted(), stats.written() + stats.discarded()), (accepted, accepted));
    }
}

#[test]
fn random_calls_and_faults_match_the_model() {
    for seed in 0..120 {
        eprintln!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let store = Scripted::default();
        let builder = store
            .builder()
            .buffer_bytes(1 << random.u32(12..18))
            .rotate_bytes(1 << random.u32(9..20))
            .flush_interval(std::time::Duration::from_millis(1 << random.u32(..12)));
        let handles = vec![(store.open(builder), 0)];
        let mut model = Model {
            store,
            handles,
            accepted: Default::default(),
            may_fail: false,
            is_healthy: true,
            is_closed: false,
        };
        (0..100).for_each(|turn| model.act(&mut random, turn * 100));
        model.close();
    }
}
