//! Random calls and faults against a simple model: each run is the list of its accepted events.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use fastrand::Rng;

use super::scripted::{
    Fault, NEVER, Operation, ROOT, Scripted, Trouble, add_slow, eventually, values,
};
use crate::proto::{Event, event::What};
use crate::{
    Embedding, ErrorKind, Graph, HParams, Layout, Mesh, Node, PrCurve, Result, SummaryWriter,
    Tensor,
};

const RUNS: [&str; 3] = ["", "a", "a/b"];
const OPERATIONS: [Operation; 10] = {
    use Operation::*;
    [CreateDir, List, Create, Open, Read, Check, Write, Sync, Close, Replace]
};
/// The kinds of event that others may overtake. A purge drops one that it overtakes.
const SLOW: [&str; 3] = ["slow", "image", "video"];
const PURGE: &str = "purge";

/// An event's kind, which is also its tag, and its step.
type Logged = (&'static str, i64);

struct Model {
    store: Scripted,
    /// Each with the index of its run. The first is the root.
    handles: Vec<(SummaryWriter, usize)>,
    known_runs: usize,
    accepted: [Vec<Logged>; 3],
    embeddings: Vec<(usize, i64)>,
    /// The stall timeout is so short that a busy machine can exceed it without any fault.
    can_hang: bool,
    /// A fault has been set, and no flush has succeeded since it was healed.
    may_fail: bool,
    /// A sync or a close may have failed, which is never forgotten.
    sync_may_fail: bool,
    is_healthy: bool,
    is_closed: bool,
}

fn log_some_kind(writer: &SummaryWriter, random: &mut Rng, step: i64) -> (Logged, Result<()>) {
    let (kind, result) = match random.u8(..if cfg!(feature = "media") { 15 } else { 11 }) {
        0..3 => {
            // The encode's own slowness, and not a wait for anything.
            let time = Duration::from_micros(random.u64(..4000));
            let work = move || std::thread::sleep(time);
            ("slow", add_slow(writer, ("slow", step), 1 << random.u32(..19), work))
        }
        3 => ("histogram", writer.add_histogram("histogram", &[1, 2, 3], step)),
        4 => ("text", writer.add_text("text", "a".repeat(1 << random.u32(..14)), step)),
        5 => ("tensor", writer.add_tensor("tensor", Tensor::new(&[1, 2], [2]), step)),
        6 => ("curve", writer.add_pr_curve("curve", PrCurve::new(&[true], &[0.5]), step)),
        7 => ("mesh", writer.add_mesh("mesh", Mesh::new(&[[0.0; 3]]), step)),
        8 => return (("hparams", 0), writer.add_hparams(HParams::new().set("a", 1))),
        9 => {
            return (
                ("layout", -1),
                writer.add_custom_scalars(Layout::new().multiline("a", "b", ["x"])),
            );
        }
        #[cfg(feature = "media")]
        11 => (
            "image",
            writer.add_image("image", crate::Image::hw(&[0_u8; 1 << 16], [256, 256]), step),
        ),
        #[cfg(feature = "media")]
        12 => (
            "images",
            writer.add_images("images", crate::Images::nchw(&[0_u8; 8], [2, 1, 2, 2]), step),
        ),
        #[cfg(feature = "media")]
        13 => {
            ("video", writer.add_video("video", crate::Video::tchw(&[0_u8; 8], [2, 1, 2, 2]), step))
        }
        #[cfg(feature = "media")]
        14 => ("audio", writer.add_audio("audio", crate::Audio::mono(&[0.0; 8], 8000), step)),
        _ => return (("graph", -1), writer.add_graph(Graph::new().node(Node::new("a", "Input")))),
    };
    ((kind, step), result)
}

fn kind_of(event: &Event) -> &str {
    match (&event.what, values(event).first().map_or("", |value| &value.tag)) {
        (Some(What::SessionLog(_)), _) => PURGE,
        (Some(What::GraphDef(_)), _) => "graph",
        (_, crate::tensorboard::reserved_tag::HPARAMS) => "hparams",
        (_, crate::tensorboard::reserved_tag::LAYOUT) => "layout",
        (_, tag) => tag.split('_').next().unwrap(),
    }
}

impl Model {
    fn act(&mut self, random: &mut Rng, step: i64) {
        let index = random.usize(..self.handles.len());
        let (handle, run) = self.handles[index].clone();
        match random.u8(..100) {
            0..25 => {
                for step in step..step + random.i64(1..40) {
                    let result = handle.add_scalar("x", step, step);
                    self.accepted[run].extend(self.succeeded(result).then_some(("x", step)));
                }
            }
            25..53 => {
                let (logged, result) = log_some_kind(&handle, random, step);
                self.accepted[run].extend(self.succeeded(result).then_some(logged));
            }
            53..57 => {
                let result = handle.add_embedding("e", Embedding::new(&[1, 2], [1, 2]), step);
                self.embeddings.extend(self.succeeded(result).then_some((run, step)));
            }
            57..60 => {
                let step = random.i64(1..=step + 1);
                if self.succeeded(handle.purge(step)) {
                    let covered = &mut self.accepted[run..self.known_runs];
                    covered.iter_mut().for_each(|accepted| accepted.extend([(PURGE, step); 2]));
                }
            }
            60..70 => self.flush(&handle, random.bool()),
            70..73 => self.handles.push((handle, run)),
            73..76 if index > 0 => drop(self.handles.remove(index)),
            76..83 if run < 2 && !self.is_closed => {
                self.handles.push((handle.sub_run(["a", "b"][run]).unwrap(), run + 1));
                self.known_runs = self.known_runs.max(run + 2);
            }
            83..92 => self.set_fault(random),
            92..98 => self.heal(),
            98 if run > 0 => _ = handle.close(),
            99 if random.u8(..4) == 0 => self.close(),
            _ => self.assert_written(false),
        }
    }

    fn set_fault(&mut self, random: &mut Rng) {
        (self.is_healthy, self.may_fail) = (false, true);
        let (run, operation) = (RUNS[random.usize(..3)], OPERATIONS[random.usize(..10)]);
        match random.u8(..8) {
            0..2 => {
                let faults = [Fault::Short, Fault::Full, Fault::Unacknowledged, Fault::Junk];
                self.store.fail_after(random.usize(..3000), faults[random.usize(..4)]);
            }
            2 => self.store.disk().broken_dir = Some(format!("{ROOT}/{run}").into()),
            3..6 if self.can_hang => self.store.trouble(operation, run, Trouble::Hang),
            _ => {
                self.store.trouble(operation, run, Trouble::Fail(io::ErrorKind::Other));
                self.sync_may_fail |= matches!(operation, Operation::Sync | Operation::Close);
            }
        }
    }

    fn heal(&mut self) {
        self.store.disk().broken_dir = None;
        self.store.heal();
        self.is_healthy = true;
    }

    fn is_stall(&self, result: &Result<()>) -> bool {
        self.can_hang
            && result.as_ref().is_err_and(|error| error.to_string().contains("no progress"))
    }

    fn flush(&mut self, handle: &SummaryWriter, also_sync: bool) {
        let result = if also_sync { handle.sync() } else { handle.flush() };
        if result.is_err() && also_sync && self.sync_may_fail {
            return;
        }
        let is_excused = !self.is_healthy || self.is_closed || self.is_stall(&result);
        assert!(result.is_ok() || is_excused, "{result:?}");
        if self.succeeded(result) {
            self.may_fail &= !self.is_healthy;
            self.assert_written(true);
        }
    }

    fn succeeded(&self, result: Result<()>) -> bool {
        match result.as_ref().map_err(crate::Error::kind) {
            Ok(()) => assert!(!self.is_closed),
            Err(ErrorKind::Closed) => assert!(self.is_closed),
            Err(kind) => assert!(
                kind == ErrorKind::Io && (self.may_fail || self.is_stall(&result)),
                "{result:?}"
            ),
        }
        result.is_ok()
    }

    /// Checks a run's files against what it accepted. Returns how many events are accounted for.
    fn check_run(&self, run: usize, must_be_all: bool) -> usize {
        let (events, accepted) = (self.store.files(RUNS[run]).concat(), &self.accepted[run]);
        let written: Vec<_> = events.iter().map(|event| (kind_of(event), event.step)).collect();
        let is_quick = |logged: &(&str, i64)| !SLOW.contains(&logged.0);
        let quick: Vec<_> = accepted.iter().copied().filter(is_quick).collect();
        let written_quick: Vec<_> = written.iter().copied().filter(is_quick).collect();
        let expected = if must_be_all { quick.len() } else { quick.len().min(written_quick.len()) };
        assert_eq!(written_quick, quick[..expected]);

        let places: BTreeMap<_, _> = written.iter().zip(0..).filter(|it| !is_quick(it.0)).collect();
        assert_eq!(places.len() + written_quick.len(), written.len(), "a duplicate");
        let (mut count, mut last_places) = (written_quick.len(), BTreeMap::new());
        let markers = |events: &[(&str, i64)]| events.iter().filter(|it| it.0 == PURGE).count();
        for (index, logged) in accepted.iter().enumerate().filter(|it| !is_quick(it.1)) {
            let covers = |later: &Logged| later.0 == PURGE && later.1 <= logged.1;
            let purge = accepted[index..].iter().position(covers).map(|after| index + after);
            let Some(&place) = places.get(logged) else {
                assert!(purge.is_some() || !must_be_all, "{logged:?} is missing");
                count += usize::from(purge.is_some());
                continue;
            };
            assert!(
                last_places.insert(logged.0, place) < Some(place),
                "{logged:?} is out of order"
            );
            let markers_before = markers(&written[..place]);
            assert!(
                markers_before >= markers(&accepted[..index]),
                "an earlier purge hides {logged:?}"
            );
            assert!(purge.is_none_or(|purge| markers_before <= markers(&accepted[..purge])));
            count += 1;
        }
        count
    }

    fn has_embedding(&self, run: usize, step: i64) -> bool {
        let path =
            std::path::absolute(ROOT).unwrap().join(RUNS[run]).join("projector_config.pbtxt");
        let config = self.store.disk().files.get(&path).cloned().unwrap_or_default();
        String::from_utf8(config).unwrap().contains(&format!("\"e:{step:05}\""))
    }

    fn assert_written(&self, must_be_all: bool) {
        let counted = self.handles[0].0.stats().written();
        let embeddings = self.embeddings.iter().filter(|it| self.has_embedding(it.0, it.1)).count();
        assert!(embeddings == self.embeddings.len() || !must_be_all);
        let events: usize = (0..RUNS.len()).map(|run| self.check_run(run, must_be_all)).sum();
        assert!(counted <= (events + embeddings) as u64);
    }

    fn close(&mut self) {
        let root = self.handles[0].0.clone();
        let result = root.close();
        let is_excused =
            !self.is_healthy || self.is_closed || self.sync_may_fail || self.is_stall(&result);
        assert!(result.is_ok() || is_excused, "{result:?}");
        self.is_closed = true;
        self.assert_written(result.is_ok());
        if self.can_hang {
            // A flusher that hangs goes on with the close once storage answers.
            self.heal();
            eventually(|| {
                root.stats().written() + root.stats().discarded() >= root.stats().accepted()
            });
        }
        let (stats, accepted) =
            (root.stats(), (self.accepted.concat().len() + self.embeddings.len()) as u64);
        assert_eq!((stats.accepted(), stats.written() + stats.discarded()), (accepted, accepted));
    }
}

#[test]
fn random_calls_and_faults_match_the_model() {
    for seed in 0..120 {
        eprintln!("seed {seed}");
        let (mut random, store, can_hang) =
            (Rng::with_seed(seed), Scripted::default(), seed % 3 == 0);
        let builder = store
            .builder()
            .buffer_bytes(1 << random.u32(12..20))
            .rotate_bytes(1 << random.u32(9..20))
            .stall_timeout(if can_hang { Duration::from_millis(20) } else { NEVER })
            .flush_interval(Duration::from_millis(1 << random.u32(..12)));
        let mut model = Model {
            handles: vec![(store.open(builder), 0)],
            store,
            known_runs: 1,
            accepted: Default::default(),
            embeddings: Vec::new(),
            can_hang,
            may_fail: false,
            sync_may_fail: false,
            is_healthy: true,
            is_closed: false,
        };
        (0..100).for_each(|turn| model.act(&mut random, turn * 100));
        model.close();
    }
}
