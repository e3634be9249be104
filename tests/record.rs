//! TFRecord files, whole, torn and damaged.

use std::io::{self, Read, Write};

use tensorlog::ErrorKind;
use tensorlog::record::{Compression, MaskedCrc, Reader, Writer, header};

const COMPRESSIONS: &[Compression] = &[
    Compression::None,
    #[cfg(feature = "compression")]
    Compression::Zlib,
    #[cfg(feature = "compression")]
    Compression::Gzip,
];

fn file_of(records: &[impl AsRef<[u8]>], compression: Compression) -> Vec<u8> {
    let mut writer = Writer::compressed(Vec::new(), compression);
    records.iter().for_each(|record| writer.write(record.as_ref()).unwrap());
    writer.finish().unwrap()
}

fn random_records(seed: u64, lengths: &[usize]) -> Vec<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    lengths.iter().map(|len| (0..*len).map(|_| rng.u8(..)).collect()).collect()
}

/// The records before the first error, and that error.
fn read_all(reader: &mut Reader<impl Read>) -> (Vec<Vec<u8>>, Option<tensorlog::Error>) {
    let mut records = Vec::new();
    loop {
        match reader.read() {
            Ok(Some(record)) => records.push(record.to_vec()),
            end => return (records, end.err()),
        }
    }
}

/// Which of `records` holds the byte at `offset` in their file, and where that record starts.
fn record_at(records: &[Vec<u8>], offset: usize) -> (usize, u64) {
    let (mut index, mut start) = (0, 0);
    while start + records[index].len() + 16 <= offset {
        start += records[index].len() + 16;
        index += 1;
    }
    (index, start as u64)
}

/// Gives a few bytes at a time, and is often interrupted.
struct Trickle<'a>(&'a [u8], fastrand::Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.1.usize(..20).min(buffer.len()) {
            0 => Err(io::ErrorKind::Interrupted.into()),
            len => self.0.read(&mut buffer[..len]),
        }
    }
}

/// Fails with an error of the kind that a decompressor also uses.
struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(io::ErrorKind::UnexpectedEof, "connection lost"))
    }
}

#[test]
fn the_checksum_is_that_of_rfc_3720() {
    assert_eq!(MaskedCrc::of(&[0; 32]).unmask(), 0x8a91_36aa);
    assert_eq!(MaskedCrc::of(&[0xff; 32]).unmask(), 0x62a8_ab43);
}

#[test]
fn a_record_has_the_bytes_that_tensorboard_accepts() {
    let event = b"\x09\0\0\0\0\0\0\xf0\x3f\x1a\x0dbrain.Event:2";
    let expected = [&b"\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22"[..], event, b"\x86\xbf\x57\x7a"];
    assert_eq!(file_of(&[event], Compression::None), expected.concat());
}

#[test]
fn records_of_any_size_survive_short_and_interrupted_reads() {
    let records = random_records(1, &[0, 1, 255, 256, 257, 131_056, 9, 400_000, 0, 30]);
    for &compression in COMPRESSIONS {
        let file = file_of(&records, compression);
        let source = Trickle(&file, fastrand::Rng::with_seed(2));
        let (read, error) = read_all(&mut Reader::compressed(source, compression));
        assert!(read == records && error.is_none(), "{compression:?}: {error:?}");
    }
}

#[test]
fn a_cut_at_any_offset_is_a_clean_end_or_a_torn_tail() {
    let records = random_records(3, &[5, 0, 300, 40]);
    let file = file_of(&records, Compression::None);
    for cut in 0..file.len() {
        let (whole, start) = record_at(&records, cut);
        let (read, error) = read_all(&mut Reader::new(&file[..cut]));
        assert_eq!(read, records[..whole]);
        let expected = (start != cut as u64).then_some((ErrorKind::Truncated, Some(start)));
        assert_eq!(error.map(|error| (error.kind(), error.offset())), expected);
    }
}

#[test]
fn any_flipped_bit_costs_exactly_its_own_record() {
    let records = random_records(4, &[5, 0, 300, 40]);
    let file = file_of(&records, Compression::None);
    for bit in 0..8 * file.len() {
        let mut file = file.clone();
        file[bit / 8] ^= 1 << (bit % 8);
        let (hit, start) = record_at(&records, bit / 8);

        let mut reader = Reader::new(file.as_slice());
        let (before, error) = read_all(&mut reader);
        assert_eq!(error.map(|e| (e.kind(), e.offset())), Some((ErrorKind::Damaged, Some(start))));
        assert_eq!(reader.recover().unwrap(), hit + 1 < records.len());
        let (after, error) = read_all(&mut reader);
        assert_eq!((&before[..], &after[..]), (&records[..hit], &records[hit + 1..]));
        assert!(error.is_none());
    }
}

#[test]
fn a_torn_record_is_read_once_the_file_has_grown() {
    let bytes = file_of(&[b"late"], Compression::None);
    for cut in 1..bytes.len() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut reader = Reader::new(file.reopen().unwrap());
        file.write_all(&bytes[..cut]).unwrap();
        assert_eq!(reader.read().unwrap_err().kind(), ErrorKind::Truncated);
        file.write_all(&bytes[cut..]).unwrap();
        assert_eq!(reader.read().unwrap(), Some(&b"late"[..]));
    }
}

#[test]
fn a_huge_length_is_refused_without_reading_on() {
    let error = Reader::new(header(1 << 60).chain(Broken)).read().unwrap_err();
    assert_eq!(
        error.to_string(),
        "byte 0: a record claims 1152921504606846976 bytes, over the limit of 2147483647"
    );
}

#[test]
fn a_length_that_never_arrives_is_not_allocated() {
    let claim = header(1 << 46);
    let error = Reader::new(claim.chain(io::repeat(0).take(1 << 20)))
        .max_len(usize::MAX)
        .read()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Truncated);
}

#[test]
fn the_limit_counts_decompressed_bytes() {
    for &compression in COMPRESSIONS {
        let file = file_of(&[vec![0; 10_000], vec![0; 10_001]], compression);
        let (read, error) =
            read_all(&mut Reader::compressed(&file[..], compression).max_len(10_000));
        assert_eq!((read.len(), error.unwrap().offset()), (1, Some(10_016)));
    }
}

#[test]
fn a_failing_source_is_not_taken_for_damage() {
    for &compression in COMPRESSIONS {
        let file = file_of(&[b"data"], compression);
        let error =
            read_all(&mut Reader::compressed(file[..14].chain(Broken), compression)).1.unwrap();
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_eq!(error.io_error().unwrap().to_string(), "connection lost");
        assert!(error.to_string().contains("connection lost"), "{error}");
    }
}

#[test]
fn flushed_records_can_be_read_before_the_stream_is_finished() {
    for &compression in COMPRESSIONS {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = Writer::compressed(file.as_file(), compression);
        writer.write(b"early").unwrap();
        writer.flush().unwrap();
        let (read, _) = read_all(&mut Reader::compressed(file.reopen().unwrap(), compression));
        assert_eq!(read, [b"early"]);
    }
}

#[test]
fn a_full_sink_is_reported_and_nothing_follows_a_torn_record() {
    let mut space = [0; 100];
    let mut writer = Writer::new(&mut space[..]);
    assert_eq!(writer.write(&[1; 100_000]).unwrap_err().kind(), ErrorKind::Io);
    assert!(writer.write(b"").is_err() && writer.flush().is_err() && writer.finish().is_err());

    for &compression in COMPRESSIONS {
        let mut writer = Writer::compressed(&mut space[..12], compression);
        writer.write(b"buffered").unwrap();
        assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::Io);
    }
}

#[cfg(feature = "compression")]
mod compressed {
    use super::*;

    #[test]
    fn a_cut_at_any_offset_is_a_torn_tail() {
        let records = random_records(5, &[5, 0, 300, 40]);
        for compression in [Compression::Zlib, Compression::Gzip] {
            let file = file_of(&records, compression);
            for cut in 1..file.len() {
                let (read, error) = read_all(&mut Reader::compressed(&file[..cut], compression));
                assert!(records.starts_with(&read));
                assert_eq!(
                    error.map(|e| e.kind()),
                    Some(ErrorKind::Truncated),
                    "{compression:?} {cut}"
                );
            }
        }
    }

    #[test]
    fn a_changed_byte_never_gives_a_wrong_or_silently_missing_record() {
        let records = random_records(6, &[5, 0, 300, 40]);
        for compression in [Compression::Zlib, Compression::Gzip] {
            let file = file_of(&records, compression);
            for at in 0..file.len() {
                let mut file = file.clone();
                file[at] ^= 0x55;
                let (read, error) = read_all(&mut Reader::compressed(&file[..], compression));
                assert!(records.starts_with(&read));
                assert!(error.map_or(read == records, |error| error.kind() != ErrorKind::Io));
            }
        }
    }

    #[test]
    fn gzip_files_can_be_joined() {
        let file = [b"a", b"b"].map(|record| file_of(&[record], Compression::Gzip)).concat();
        assert_eq!(read_all(&mut Reader::compressed(&file[..], Compression::Gzip)).0, [b"a", b"b"]);
    }
}
