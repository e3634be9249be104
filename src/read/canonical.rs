//! The bytes that events are compared and fingerprinted by.
//!
//! Users store fingerprints, so this layout never changes. `docs/reading.md` describes it.

use super::{Event, HParam, Media, Value};

#[derive(PartialEq)]
pub(super) struct Canonical(pub(super) Vec<u8>);

impl Canonical {
    pub(super) fn of_event(event: &Event) -> Self {
        let mut out = Self(Vec::with_capacity(event.size + 32));
        out.bytes(event.tag());
        out.0.extend(event.step().to_le_bytes());
        out.value(event.value());
        out
    }

    pub(super) fn with_time(mut self, event: &Event) -> Self {
        self.float(event.wall_time());
        self
    }

    pub(super) fn of_value(value: &Value) -> Self {
        let mut out = Self(Vec::new());
        out.value(value);
        out
    }

    fn value(&mut self, value: &Value) {
        self.bytes(value.kind().name());
        match value {
            Value::Scalar(number) => self.float(*number),
            Value::Histogram(histogram) => {
                self.list(histogram.buckets().iter(), |out, bucket| {
                    for number in [bucket.left(), bucket.right(), bucket.count()] {
                        out.float(number);
                    }
                });
                self.list(histogram.sum().into_iter(), Self::float);
                self.list(histogram.sum_squares().into_iter(), Self::float);
            }
            Value::Images(files) | Value::Audio(files) => {
                self.list(files.iter().map(Media::bytes), Self::bytes);
            }
            Value::Text(text) => {
                self.list(text.shape().iter().copied(), Self::count);
                self.list(text.cells().iter(), Self::bytes);
            }
            Value::Tensor(tensor) => {
                self.bytes(tensor.dtype().name());
                self.list(tensor.shape().iter().copied(), Self::count);
                match tensor.strings() {
                    Some(strings) => self.list(strings.iter(), Self::bytes),
                    None => self.bytes(tensor.bytes().unwrap_or_default()),
                }
            }
            Value::HParams(hparams) => self.list(hparams.iter(), |out, (name, value)| {
                out.bytes(name);
                out.hparam(value);
            }),
            Value::Status(status) => self.count(*status as usize),
            Value::Graph(graph) => self.bytes(graph),
            Value::Purge | Value::Other => {}
        }
    }

    fn hparam(&mut self, value: &HParam) {
        match value {
            HParam::Number(number) => {
                self.count(0);
                self.float(*number);
            }
            HParam::Text(text) => {
                self.count(1);
                self.bytes(text);
            }
            HParam::Bool(flag) => self.count(2 + usize::from(*flag)),
            HParam::Other => self.count(4),
        }
    }

    fn list<T>(&mut self, items: impl ExactSizeIterator<Item = T>, each: impl Fn(&mut Self, T)) {
        self.count(items.len());
        items.for_each(|item| each(self, item));
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref().len());
        self.0.extend_from_slice(bytes.as_ref());
    }

    fn count(&mut self, count: usize) {
        self.0.extend((count as u64).to_le_bytes());
    }

    /// The sign and payload of a NaN depend on the processor that made it.
    fn float(&mut self, number: f64) {
        const QUIET_NAN: u64 = 0x7ff8 << 48;
        let bits = if number.is_nan() { QUIET_NAN } else { number.to_bits() };
        self.0.extend(bits.to_le_bytes());
    }
}
