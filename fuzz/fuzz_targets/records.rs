//! Any bytes as a TFRecord file. The reader must end, and give only records that are really there.

#![no_main]

use tensorlog::record::{Compression, Reader, footer, header};

libfuzzer_sys::fuzz_target!(|parts: Vec<(u8, &[u8])>| {
    // A fuzzer cannot guess checksums, so some parts are given theirs.
    let mut file = Vec::new();
    for (shape, bytes) in parts {
        match shape % 4 {
            0 => file.extend([&header(bytes.len() as u64)[..], bytes, &footer(bytes)].concat()),
            1 => file.extend(header(bytes.iter().fold(0, |len, byte| len << 8 | u64::from(*byte)))),
            _ => file.extend(bytes),
        }
    }

    let mut reader = Reader::new(file.as_slice());
    loop {
        let offset = reader.offset() as usize;
        match reader.read() {
            Ok(Some(data)) => {
                let record = [&header(data.len() as u64)[..], data, &footer(data)].concat();
                assert!(file[offset..].starts_with(&record));
            }
            Ok(None) => break,
            Err(_) => {
                reader.recover().unwrap();
                assert!(reader.offset() > offset as u64);
            }
        }
    }
    assert_eq!(reader.offset(), file.len() as u64);

    for compression in [Compression::Zlib, Compression::Gzip] {
        let mut reader = Reader::compressed(file.as_slice(), compression).max_len(1 << 20);
        while reader.recover().unwrap_or(false) {
            assert!(reader.read().unwrap().is_some());
        }
    }
});
