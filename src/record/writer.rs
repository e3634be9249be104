//! Writes records to a stream.

use std::fmt;
use std::io::{self, BufWriter, IntoInnerError, Write};

use super::compression::{Compression, Encoder};
use super::frame::{footer, header};
use crate::{Error, ErrorKind, Result};

/// Frames records and writes them through a buffer.
///
/// End with [`finish`](Self::finish). Dropping the writer also writes what is buffered, but has
/// no way to report a failure.
///
/// ```
/// use std::fs::{self, File};
/// use tensorlog::record::Writer;
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("train.tfrecord");
///
/// let mut writer = Writer::new(File::create(&path)?);
/// writer.write(b"data")?;
/// writer.flush()?;
/// assert_eq!(fs::metadata(&path)?.len(), 20);
/// writer.finish()?.sync_all()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer<W: Write> {
    out: BufWriter<Encoder<W>>,
    /// The error of a write that may have left part of a record. Later writes are refused, because
    /// TensorFlow would read nothing after that part.
    torn_by: Option<Error>,
}

impl<W: Write> Writer<W> {
    /// Writes uncompressed records to `sink`.
    pub fn new(sink: W) -> Self {
        Self::compressed(sink, Compression::None)
    }

    /// Compresses the records on their way to `sink`.
    ///
    /// ```
    /// # #[cfg(feature = "compression")] {
    /// use tensorlog::record::{Compression, Reader, Writer};
    ///
    /// let mut writer = Writer::compressed(Vec::new(), Compression::Gzip);
    /// writer.write(&[7; 10_000])?;
    /// let file = writer.finish()?;
    /// assert!(file.len() < 200);
    ///
    /// let mut reader = Reader::compressed(file.as_slice(), Compression::Gzip);
    /// assert_eq!(reader.read()?, Some(&[7; 10_000][..]));
    /// # }
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    pub fn compressed(sink: W, compression: Compression) -> Self {
        let out = BufWriter::with_capacity(64 << 10, Encoder::new(sink, compression));
        Self { out, torn_by: None }
    }

    /// Adds one record.
    ///
    /// # Errors
    ///
    /// If the sink fails. It may then end in part of a record, so every later call fails too.
    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        self.ensure_whole()?;
        [&header(data.len() as u64)[..], data, &footer(data)]
            .into_iter()
            .try_for_each(|part| self.out.write_all(part))
            .map_err(|error| self.torn_by.insert(cannot_write(error)).clone())
    }

    /// Hands every record so far to the sink, in a form that can be read, and flushes the sink.
    ///
    /// # Errors
    ///
    /// If the sink fails, or an earlier `write` did.
    pub fn flush(&mut self) -> Result<()> {
        self.ensure_whole()?;
        self.out.flush().map_err(cannot_write)
    }

    /// Ends the compressed stream if there is one, flushes, and returns the sink.
    ///
    /// # Errors
    ///
    /// If the sink fails, or an earlier `write` did.
    pub fn finish(self) -> Result<W> {
        self.ensure_whole()?;
        let encoder = self.out.into_inner().map_err(IntoInnerError::into_error);
        let mut sink = encoder.and_then(Encoder::finish).map_err(cannot_write)?;
        sink.flush().map_err(cannot_write)?;
        Ok(sink)
    }

    fn ensure_whole(&self) -> Result<()> {
        self.torn_by.clone().map_or(Ok(()), Err)
    }
}

fn cannot_write(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format_args!("cannot write: {error}")).caused_by(error)
}

impl<W: Write> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}
