//! Any bytes as the events of a run. Whatever is read must survive being encoded and read again.

#![no_main]

use std::path::Path;

use tensorlog::read::{Event, Run, Value};
use tensorlog::record::Writer;

/// Parts the input into records. Unlike a length, it stays right when bytes are inserted.
const SEPARATOR: u8 = 0xfe;

fn write_and_read(dir: &Path, records: impl Iterator<Item = impl AsRef<[u8]>>) -> Vec<Event> {
    let mut writer = Writer::new(Vec::new());
    records.for_each(|record| writer.write(record.as_ref()).unwrap());
    std::fs::write(dir.join("tfevents"), writer.finish().unwrap()).unwrap();

    let run = Run::open(dir).unwrap();
    run.tags().unwrap();
    run.events().keep_purged().on_damage(drop).map(Result::unwrap).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let dir = tempfile::tempdir().unwrap();
    let events = write_and_read(dir.path(), input.split(|byte| *byte == SEPARATOR));
    for event in &events {
        if let Value::Tensor(tensor) = event.value()
            && let Some(numbers) = tensor.to_f64()
        {
            assert_eq!(numbers.len(), tensor.shape().iter().product());
        }
    }
    assert_eq!(write_and_read(dir.path(), events.iter().map(Event::encode)), events);
});
