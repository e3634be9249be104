//! The part of a stream that is in memory.

use std::io::Read;

use super::compression::Decoder;
use crate::{Error, ErrorKind, Result};

/// Large enough to make system calls rare, and small enough to stay in the processor's cache.
const INITIAL_LEN: usize = 128 << 10;

/// A buffer that slides along a stream. It grows only as bytes arrive to fill it.
pub(super) struct Window<R> {
    source: Decoder<R>,
    /// `buffer[start..end]` has been read and not yet consumed.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Where `buffer[0]` is in the stream.
    base: u64,
}

impl<R> Window<R> {
    /// Where the unconsumed bytes start in the stream.
    pub(super) fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub(super) fn consume(&mut self, len: usize) -> &[u8] {
        self.start += len;
        &self.buffer[self.start - len..self.start]
    }
}

impl<R: Read> Window<R> {
    pub(super) fn new(source: Decoder<R>, base: u64) -> Self {
        Self { source, buffer: vec![0; INITIAL_LEN], start: 0, end: 0, base }
    }

    /// Reads until `wanted` bytes are unconsumed, or the stream ends.
    #[inline]
    pub(super) fn fill(&mut self, wanted: usize) -> Result<&[u8]> {
        if self.end - self.start < wanted {
            self.read_more(wanted).map_err(|error| error.at_offset(self.offset()))?;
        }
        Ok(self.bytes())
    }

    #[cold]
    fn read_more(&mut self, wanted: usize) -> Result<()> {
        while self.end - self.start < wanted {
            if self.end == self.buffer.len() {
                self.make_room(wanted)?;
            }
            match self.source.read(&mut self.buffer[self.end..])? {
                0 => break,
                len => self.end += len,
            }
        }
        Ok(())
    }

    fn make_room(&mut self, wanted: usize) -> Result<()> {
        let held = self.end - self.start;
        // Bytes are moved only if that frees enough room. Otherwise a search through damage, which
        // consumes one byte at a time, would take quadratic time.
        if self.start > held / 4 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.base += self.start as u64;
            (self.start, self.end) = (0, held);
            return Ok(());
        }
        let len = wanted.saturating_add(wanted / 4).min(2 * self.end);
        self.buffer.try_reserve(len - self.end).map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format_args!("cannot hold a record of {wanted} bytes: {error}"),
            )
        })?;
        self.buffer.resize(len, 0);
        Ok(())
    }
}
