//! The three writers behind one interface.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

pub type Ours = tensorlog::SummaryWriter;
pub type TfRecord = tfrecord::EventWriter<BufWriter<File>>;
pub struct TensorBoardRs(pub Option<tensorboard_rs::summary_writer::SummaryWriter>);

pub trait Logger {
    fn open(dir: &Path) -> Self;

    fn scalar(&mut self, tag: &str, value: f32, step: usize);

    /// Returns once everything is with the operating system.
    fn finish(&mut self);
}

impl Logger for Ours {
    fn open(dir: &Path) -> Self {
        Self::new(dir).unwrap()
    }

    fn scalar(&mut self, tag: &str, value: f32, step: usize) {
        self.add_scalar(tag, value, step).unwrap();
    }

    fn finish(&mut self) {
        self.flush().unwrap();
    }
}

impl Logger for TfRecord {
    fn open(dir: &Path) -> Self {
        let config = tfrecord::EventWriterConfig { auto_flush: false };
        Self::create(dir.join("events.out.tfevents.0"), config).unwrap()
    }

    fn scalar(&mut self, tag: &str, value: f32, step: usize) {
        self.write_scalar(tag, step as i64, value).unwrap();
    }

    fn finish(&mut self) {
        self.flush().unwrap();
    }
}

impl Logger for TensorBoardRs {
    fn open(dir: &Path) -> Self {
        Self(Some(tensorboard_rs::summary_writer::SummaryWriter::new(dir)))
    }

    fn scalar(&mut self, tag: &str, value: f32, step: usize) {
        self.0.as_mut().unwrap().add_scalar(tag, value, step);
    }

    /// Its `flush` does not wait, but its drop does.
    fn finish(&mut self) {
        self.0 = None;
    }
}
