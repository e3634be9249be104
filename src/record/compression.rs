//! Compression of a whole stream of records.

use std::io::{self, Read, Write};

#[cfg(feature = "compression")]
use flate2::{read, write};

use crate::{Error, ErrorKind};

/// How a whole file is compressed, as in the `compression_type` of TensorFlow's `TFRecordOptions`.
///
/// TensorBoard reads only uncompressed event files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Plain records.
    #[default]
    None,
    /// One zlib stream (RFC 1950). Needs the `compression` feature.
    #[cfg(feature = "compression")]
    Zlib,
    /// A gzip file (RFC 1952), or several joined end to end. Needs the `compression` feature.
    #[cfg(feature = "compression")]
    Gzip,
}

pub(super) enum Encoder<W: Write> {
    Plain(W),
    #[cfg(feature = "compression")]
    Zlib(write::ZlibEncoder<W>),
    #[cfg(feature = "compression")]
    Gzip(write::GzEncoder<W>),
}

impl<W: Write> Encoder<W> {
    pub(super) fn new(sink: W, compression: Compression) -> Self {
        match compression {
            Compression::None => Self::Plain(sink),
            #[cfg(feature = "compression")]
            Compression::Zlib => Self::Zlib(write::ZlibEncoder::new(sink, Default::default())),
            #[cfg(feature = "compression")]
            Compression::Gzip => Self::Gzip(write::GzEncoder::new(sink, Default::default())),
        }
    }

    pub(super) fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(sink) => Ok(sink),
            #[cfg(feature = "compression")]
            Self::Zlib(encoder) => encoder.finish(),
            #[cfg(feature = "compression")]
            Self::Gzip(encoder) => encoder.finish(),
        }
    }

    fn as_write(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(sink) => sink,
            #[cfg(feature = "compression")]
            Self::Zlib(encoder) => encoder,
            #[cfg(feature = "compression")]
            Self::Gzip(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.as_write().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.as_write().flush()
    }
}

pub(super) enum Decoder<R> {
    Plain(MarkedReader<R>),
    #[cfg(feature = "compression")]
    Zlib(Box<read::ZlibDecoder<MarkedReader<R>>>),
    #[cfg(feature = "compression")]
    Gzip(Box<read::MultiGzDecoder<MarkedReader<R>>>),
}

impl<R: Read> Decoder<R> {
    pub(super) fn new(source: R, compression: Compression) -> Self {
        let source = MarkedReader(source);
        match compression {
            Compression::None => Self::Plain(source),
            #[cfg(feature = "compression")]
            Compression::Zlib => Self::Zlib(Box::new(read::ZlibDecoder::new(source))),
            #[cfg(feature = "compression")]
            Compression::Gzip => Self::Gzip(Box::new(read::MultiGzDecoder::new(source))),
        }
    }

    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let result = match self {
            Self::Plain(source) => source.read(buffer),
            #[cfg(feature = "compression")]
            Self::Zlib(decoder) => decoder.read(buffer),
            #[cfg(feature = "compression")]
            Self::Gzip(decoder) => decoder.read(buffer),
        };
        result.map_err(|error| match error.downcast::<Error>() {
            Ok(from_source) => from_source,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Error::new(ErrorKind::Truncated, "the compressed stream ends early")
            }
            Err(error) => {
                Error::new(ErrorKind::Damaged, format_args!("cannot decompress: {error}"))
            }
        })
    }
}

/// Marks the errors of a reader, so that they can be told from those of a decompressor.
pub(super) struct MarkedReader<R>(R);

impl<R: Read> Read for MarkedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Ok(len) => return Ok(len),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    let failure = Error::new(ErrorKind::Io, format_args!("cannot read: {error}"));
                    return Err(io::Error::new(error.kind(), failure.caused_by(error)));
                }
            }
        }
    }
}
