//! Checks events that were made elsewhere. One bad record can stop TensorBoard loading any run.

use prost::Message;

use super::{graph, shape};
use crate::draft::{Content, Draft, check_event_bytes};
use crate::error::{Quoted, ensure};
use crate::proto::summary::{Value, value};
use crate::proto::{self, DataClass, DataType, Event, TensorProto, event::What};
use crate::tensorboard::{FILE_VERSION, MAX_PADDED_ELEMENTS, plugin};
use crate::{Error, Result};

pub(crate) fn draft(bytes: &[u8]) -> Result<Draft> {
    check_event_bytes(bytes.len())?;
    let event = Event::decode(bytes)
        .map_err(|error| Error::invalid(format_args!("the bytes are not an Event: {error}")))?;
    ensure!(
        event.wall_time.is_finite(),
        "the event's wall time is {}; expected a finite one",
        event.wall_time
    );
    match &event.what {
        None => return Err(Error::invalid("the event holds nothing")),
        // Any other version would change how TensorBoard treats the steps of the whole run.
        Some(What::FileVersion(version)) => {
            ensure!(
                version == FILE_VERSION,
                "the file version is {}; expected {FILE_VERSION:?}",
                Quoted(version)
            );
        }
        Some(What::GraphDef(bytes)) => _ = graph::decode(bytes)?,
        Some(What::Summary(summary)) => {
            for value in &summary.value {
                check_value(value).map_err(|error| error.for_tag(&value.tag))?;
            }
        }
        Some(_) => {}
    }
    Ok(Draft::ready(bytes.len(), Content::Event(bytes.to_vec())))
}

pub(super) fn check_value(value: &Value) -> Result<()> {
    let plugin = value.plugin_name();
    let metadata = value.metadata.as_ref();
    let class = metadata.map_or(DataClass::Unknown, |metadata| metadata.data_class());
    if let Some(plugin_data) = metadata.and_then(|metadata| metadata.plugin_data.as_ref()) {
        check_content(plugin, &plugin_data.content)?;
    }
    match &value.value {
        // PyTorch writes hparams this way, and TensorBoard makes up the value.
        None if plugin == plugin::HPARAMS && class == DataClass::Unknown => {}
        None | Some(value::Value::ObsoleteOldStyleHistogram(_)) => {
            return Err(Error::invalid("there is no value"));
        }
        Some(value::Value::Histo(histogram)) => {
            let (edges, counts) = (histogram.bucket_limit.len(), histogram.bucket.len());
            ensure!(
                edges == counts,
                "the histogram has {edges} edges and {counts} counts; expected as many of each"
            );
        }
        Some(value::Value::Tensor(tensor)) => {
            check_use(tensor, &check_tensor(tensor)?, plugin, class)?
        }
        Some(_) => {}
    }
    Ok(())
}

fn check_content(plugin: &str, content: &[u8]) -> Result<()> {
    let decoded = match plugin {
        plugin::AUDIO => proto::AudioPluginData::decode(content).map(drop),
        plugin::HPARAMS => proto::HParamsPluginData::decode(content).map(drop),
        plugin::MESH => proto::MeshPluginData::decode(content).map(drop),
        plugin::PR_CURVES => proto::PrCurvePluginData::decode(content).map(drop),
        // Their metadata is only a version number, so it is enough that it parses as a message.
        plugin::SCALARS | plugin::HISTOGRAMS | plugin::IMAGES | plugin::TEXT => {
            <()>::decode(content)
        }
        _ => Ok(()),
    };
    decoded.map_err(|error| {
        Error::invalid(format_args!("the {plugin} metadata does not parse: {error}"))
    })
}

/// Checks that the elements fill the shape, and returns the shape.
fn check_tensor(tensor: &TensorProto) -> Result<Vec<usize>> {
    use DataType::*;
    let listed = match tensor.dtype() {
        DtFloat => tensor.float_val.len(),
        DtDouble => tensor.double_val.len(),
        DtInt8 | DtUint8 | DtInt16 | DtUint16 | DtInt32 => tensor.int_val.len(),
        DtInt64 => tensor.int64_val.len(),
        DtUint32 => tensor.uint32_val.len(),
        DtUint64 => tensor.uint64_val.len(),
        DtHalf | DtBfloat16 => tensor.half_val.len(),
        DtComplex64 => tensor.scomplex_val.len() / 2,
        DtComplex128 => tensor.dcomplex_val.len() / 2,
        DtBool => tensor.bool_val.len(),
        DtString => tensor.string_val.len(),
        DtInvalid => {
            return Err(Error::invalid(format_args!(
                "the tensor's type {} is not supported",
                tensor.dtype
            )));
        }
    };
    ensure!(
        tensor.resource_handle_val.is_empty() && tensor.variant_val.is_empty(),
        "the tensor holds TensorFlow's run-time objects"
    );
    ensure!(
        tensor.scomplex_val.len().is_multiple_of(2) && tensor.dcomplex_val.len().is_multiple_of(2),
        "the tensor holds half of a complex number"
    );
    let impossible = || Error::invalid("the tensor's shape is negative or too large");
    let (shape, _) = tensor.shape_and_len().ok_or_else(impossible)?;
    let width = tensor.dtype().width().unwrap_or(0);
    let (size, packed) = (shape::size(&shape)?, tensor.tensor_content.len());
    if packed > 0 {
        ensure!(
            size.checked_mul(width) == Some(packed),
            "{packed} bytes do not fill the tensor's shape {shape:?}"
        );
    } else if listed == 1 && width > 0 && size > 1 {
        ensure!(
            size <= MAX_PADDED_ELEMENTS,
            "one value stands for {size} elements; expected at most {MAX_PADDED_ELEMENTS}"
        );
    } else {
        shape::check_len(listed, &shape)?;
    }
    Ok(shape)
}

/// Checks that a tensor is what its dashboard expects.
fn check_use(tensor: &TensorProto, shape: &[usize], plugin: &str, class: DataClass) -> Result<()> {
    let dtype = tensor.dtype();
    let (is_string, is_float) =
        (dtype == DataType::DtString, matches!(dtype, DataType::DtFloat | DataType::DtDouble));
    let strings = || tensor.string_val.iter().map(Vec::as_slice);
    let (fits, expected) = match (plugin, class) {
        (plugin::SCALARS, _) | (_, DataClass::Scalar) => {
            (dtype == DataType::DtFloat && shape.is_empty(), "one f32 of rank 0")
        }
        (plugin::HISTOGRAMS, _) => {
            (is_float && matches!(shape, [_, 3]), "floats of the shape [buckets, 3]")
        }
        (plugin::PR_CURVES, _) => {
            (is_float && matches!(shape, [6, (2..)]), "floats of the shape [6, thresholds]")
        }
        (plugin::MESH, _) => {
            (!is_string && matches!(shape, [_, _, 3]), "numbers of the shape [batch, points, 3]")
        }
        (plugin::TEXT, _) => {
            (is_string && strings().all(|text| str::from_utf8(text).is_ok()), "UTF-8 strings")
        }
        (plugin::IMAGES, _) => {
            (is_string && matches!(shape, [(2..)]), "strings: a width, a height, then files")
        }
        (plugin::CUSTOM_SCALARS, _) => (
            is_string
                && shape.is_empty()
                && strings().all(|bytes| proto::Layout::decode(bytes).is_ok()),
            "one encoded Layout",
        ),
        (_, DataClass::BlobSequence) => (is_string && shape.len() == 1, "strings of rank 1"),
        (plugin::AUDIO, _) => {
            (is_string && matches!(shape, [_] | [_, 2]), "strings, one file for each clip")
        }
        _ => return Ok(()),
    };
    ensure!(
        fits,
        "the tensor is {} of the shape {shape:?}; the {plugin} dashboard expects {expected}",
        dtype.as_str_name()
    );
    Ok(())
}
