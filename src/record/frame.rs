//! The bytes around a record's data: its length, and a masked checksum of each.

const LENGTH_LEN: usize = 8;
const CHECKSUM_LEN: usize = 4;
const HEADER_LEN: usize = LENGTH_LEN + CHECKSUM_LEN;
/// The bytes that framing adds to a record's data.
pub(crate) const OVERHEAD: usize = HEADER_LEN + CHECKSUM_LEN;

fn masked_crc(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8)
}

/// Appends one record to `out`, with whatever `fill` appends as its data.
#[inline]
pub(crate) fn append(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; HEADER_LEN]);
    fill(out);
    let (header, data) = out[start..].split_at_mut(HEADER_LEN);
    let length = (data.len() as u64).to_le_bytes();
    header[..LENGTH_LEN].copy_from_slice(&length);
    header[LENGTH_LEN..].copy_from_slice(&masked_crc(&length).to_le_bytes());
    let footer = masked_crc(data).to_le_bytes();
    out.extend_from_slice(&footer);
}

/// The data of each whole record in `bytes`, which `append` made and so need no checking.
pub(crate) fn whole_records(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = u64::from_le_bytes(*bytes.first_chunk()?) as usize;
        let (record, rest) = bytes.split_at_checked(length + OVERHEAD)?;
        bytes = rest;
        Some(&record[HEADER_LEN..][..length])
    })
}
