//! CRC-32C, and the mask that TFRecord puts on it.

const MASK_ROTATION: u32 = 15;
const MASK_DELTA: u32 = 0xa282_ead8;

/// A CRC-32C as a record stores it: rotated and offset, because the plain checksum of data that
/// holds checksums is weak.
///
/// ```
/// use tensorlog::record::MaskedCrc;
///
/// let masked = MaskedCrc::of(b"123456789");
/// assert_eq!(masked.unmask(), 0xe306_9283);
/// assert_eq!(masked, MaskedCrc::mask(0xe306_9283));
/// assert_eq!(masked.to_bits(), 0xc78a_b0e5);
/// assert_eq!(masked, MaskedCrc::from_bits(0xc78a_b0e5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MaskedCrc(u32);

impl MaskedCrc {
    /// The masked checksum of `bytes`.
    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        Self::mask(crc(bytes))
    }

    /// Masks a plain CRC-32C.
    pub const fn mask(crc: u32) -> Self {
        Self(crc.rotate_right(MASK_ROTATION).wrapping_add(MASK_DELTA))
    }

    /// The plain CRC-32C.
    pub const fn unmask(self) -> u32 {
        self.0.wrapping_sub(MASK_DELTA).rotate_left(MASK_ROTATION)
    }

    /// Takes a number that is already masked, such as one read from a file.
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// The masked number. Files hold it little-endian.
    pub const fn to_bits(self) -> u32 {
        self.0
    }
}

#[inline]
fn crc(bytes: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if bytes.len() <= 256 && is_x86_feature_detected!("sse4.2") {
        // SAFETY: the function's one requirement is SSE 4.2, which was detected just above.
        return unsafe { short_crc(bytes) };
    }
    crc32c::crc32c(bytes)
}

/// The `crc32c` crate goes byte by byte up to an aligned address, and again after the last whole
/// word. In a record as short as a scalar's, that is most of the work. This function ignores
/// alignment, so such records are read in under half the time.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "sse4.2")]
fn short_crc(bytes: &[u8]) -> u32 {
    use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u16, _mm_crc32_u32, _mm_crc32_u64};

    let (words, mut rest) = bytes.as_chunks();
    let mut crc = u64::from(u32::MAX);
    for word in words {
        crc = _mm_crc32_u64(crc, u64::from_le_bytes(*word));
    }
    let mut crc = crc as u32;
    if let Some((four, after)) = rest.split_first_chunk() {
        (crc, rest) = (_mm_crc32_u32(crc, u32::from_le_bytes(*four)), after);
    }
    if let Some((two, after)) = rest.split_first_chunk() {
        (crc, rest) = (_mm_crc32_u16(crc, u16::from_le_bytes(*two)), after);
    }
    if let [last] = rest {
        crc = _mm_crc32_u8(crc, *last);
    }
    !crc
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_and_alignment_agrees_with_the_library() {
        let mut bytes = [0; 310];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        for start in 0..8 {
            for end in start..bytes.len() {
                assert_eq!(crc(&bytes[start..end]), crc32c::crc32c(&bytes[start..end]));
            }
        }
    }
}
