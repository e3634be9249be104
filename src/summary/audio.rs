//! Sound as a WAV file, for the Audio dashboard.

use std::io::Cursor;

use hound::{SampleFormat, WavSpec, WavWriter};
use prost::Message;

use super::extent::Extent;
use super::raster::codec_error;
use crate::draft::{Content, Draft, check_event_bytes};
use crate::error::ensure;
use crate::number::{Class, Numbers};
use crate::proto::audio_plugin_data::Encoding;
use crate::proto::summary::{self, Value, value};
use crate::proto::{AudioPluginData, SummaryMetadata};
use crate::tensorboard::plugin;
use crate::{Number, Result};

/// Together these keep a WAV header's bytes per second within 32 bits.
const MAX_CHANNELS: usize = 256;
const MAX_SAMPLE_RATE: u32 = 4_000_000;

/// A clip for [`add_audio`](crate::SummaryWriter::add_audio), stored with 16 bits a sample.
///
/// Samples are `i16`, or floats from -1 to 1. Floats beyond that are clamped, and NaN is silence.
/// A tag gets one warning if it has NaNs, or if its floats go far beyond that range.
///
/// ```
/// use tensorlog::{Audio, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// let tone: Vec<f32> = (0..16_000).map(|i| (i as f32 * 0.17).sin()).collect();
/// writer.add_audio("tone", Audio::mono(&tone, 16_000), 1)?;
///
/// let left_and_right = [1000_i16, -1000, 2000, -2000];
/// writer.add_audio("stereo", Audio::interleaved(&left_and_right, 2, 44_100), 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Audio<'a> {
    samples: Numbers<'a>,
    channels: usize,
    sample_rate: u32,
}

impl<'a> Audio<'a> {
    /// One channel, at `sample_rate` samples a second.
    pub fn mono(samples: &'a [impl Number], sample_rate: u32) -> Self {
        Self::interleaved(samples, 1, sample_rate)
    }

    /// Up to 256 channels: the first sample of each, then the second of each, and so on.
    pub fn interleaved(samples: &'a [impl Number], channels: usize, sample_rate: u32) -> Self {
        Self { samples: Numbers::new(samples), channels, sample_rate }
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        let Self { samples, channels, sample_rate } = self;
        let (len, class) = (samples.len(), samples.class());
        ensure!(
            matches!(class, Class::F32 | Class::F64 | Class::I16),
            "the samples' type does not tell how loud they are; expected floats or i16"
        );
        ensure!(
            (1..=MAX_CHANNELS).contains(&channels),
            "there are {channels} channels; expected 1 to {MAX_CHANNELS}"
        );
        ensure!(
            len % channels == 0,
            "there are {len} samples; expected a multiple of the {channels} channels"
        );
        ensure!(
            (1..=MAX_SAMPLE_RATE).contains(&sample_rate),
            "the sample rate is {sample_rate}; expected 1 to {MAX_SAMPLE_RATE}"
        );
        check_event_bytes(len * size_of::<i16>())?;

        let mut pcm = Vec::with_capacity(len);
        let level = |sample: &f32| match class {
            Class::I16 => *sample as i16,
            _ => (sample.clamp(-1.0, 1.0) * f32::from(i16::MAX)).round() as i16,
        };
        samples.f32_chunks(|chunk| pcm.extend(chunk.iter().map(level)));
        let spec = WavSpec {
            channels: channels as u16,
            sample_rate,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        let warning = if class == Class::I16 { None } else { warning(&samples) };
        let bytes = size_of_val(&pcm[..]);
        let finish = move || Ok(Content::Values(vec![clip(&pcm, spec)?]));
        Ok(Draft { warning, ..Draft::deferred(bytes, finish) })
    }
}

fn warning(floats: &Numbers<'_>) -> Option<String> {
    let extent @ Extent { min, max, nans } = Extent::of(floats);
    if extent.overshoots(-1.0..=1.0) {
        return Some(format!(
            "the samples run from {} to {}, and were clamped; expected floats from -1 to 1",
            min as f32, max as f32
        ));
    }
    let len = floats.len();
    (nans > 0).then(|| format!("{nans} of {len} samples are NaN, and were stored as silence"))
}

fn clip(pcm: &[i16], spec: WavSpec) -> Result<Value> {
    let audio = summary::Audio {
        sample_rate: spec.sample_rate as f32,
        num_channels: spec.channels.into(),
        length_frames: pcm.len() as i64 / i64::from(spec.channels),
        encoded_audio_string: wav(pcm, spec).map_err(codec_error)?,
        content_type: "audio/wav".to_owned(),
    };
    // Without this metadata, TensorBoard's default loader serves the clip as a download.
    let content = AudioPluginData { encoding: Encoding::Wav.into() }.encode_to_vec();
    let metadata = Some(SummaryMetadata::new(plugin::AUDIO, content));
    Ok(Value { metadata, ..Value::plain(value::Value::Audio(audio)) })
}

fn wav(pcm: &[i16], spec: WavSpec) -> hound::Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, spec)?;
    pcm.iter().try_for_each(|&sample| writer.write_sample(sample))?;
    writer.finalize()?;
    Ok(file.into_inner())
}
