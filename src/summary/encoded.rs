//! Checks events that were made elsewhere. One bad record can stop TensorBoard loading any run.

use prost::Message;

use super::{graph, shape};
use crate::draft::{Content, Draft, check_event_bytes};
use crate::error::{Quoted, ensure};
use crate::proto::summary::{Value, value};
use crate::proto::{self, DataClass, DataType, Event, TensorProto, event::What};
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
                version == "brain.Event:2",
                "the file version is {}; expected \"brain.Event:2\"",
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
    let bytes = bytes.to_vec();
    Ok(Draft::deferred(bytes.len(), move || Ok(Content::Event(bytes))))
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
        None if plugin == "hparams" && class == DataClass::Unknown => {}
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
        "audio" => proto::AudioPluginData::decode(content).map(drop),
        "hparams" => proto::HParamsPluginData::decode(content).map(drop),
        "mesh" => proto::MeshPluginData::decode(content).map(drop),
        "pr_curves" => proto::PrCurvePluginData::decode(content).map(drop),
        // Their metadata is a version number, which any message's decoder skips or rejects.
        "scalars" | "histograms" | "images" | "text" => <()>::decode(content),
        _ => Ok(()),
    };
    decoded.map_err(|error| {
        Error::invalid(format_args!("the {plugin} metadata does not parse: {error}"))
    })
}

/// Checks that the elements fill the shape, and returns the shape.
fn check_tensor(tensor: &TensorProto) -> Result<Vec<usize>> {
    use DataType::*;
    let dims = tensor.tensor_shape.iter().flat_map(|shape| &shape.dim);
    let shape: Vec<usize> = dims.map(|dim| dim.size.try_into().unwrap_or(usize::MAX)).collect();
    let (width, listed) = match tensor.dtype() {
        DtFloat => (4, tensor.float_val.len()),
        DtDouble => (8, tensor.double_val.len()),
        DtInt8 | DtUint8 => (1, tensor.int_val.len()),
        DtInt16 | DtUint16 => (2, tensor.int_val.len()),
        DtInt32 => (4, tensor.int_val.len()),
        DtInt64 => (8, tensor.int64_val.len()),
        DtUint32 => (4, tensor.uint32_val.len()),
        DtUint64 => (8, tensor.uint64_val.len()),
        DtHalf | DtBfloat16 => (2, tensor.half_val.len()),
        DtComplex64 => (8, tensor.scomplex_val.len() / 2),
        DtComplex128 => (16, tensor.dcomplex_val.len() / 2),
        DtBool => (1, tensor.bool_val.len()),
        DtString => (0, tensor.string_val.len()),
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
    let (size, packed) = (shape::size(&shape)?, tensor.tensor_content.len());
    if packed > 0 {
        ensure!(
            size.checked_mul(width) == Some(packed),
            "{packed} bytes do not fill the tensor's shape {shape:?}"
        );
    } else if listed == 1 && width > 0 {
        // One value stands for all, and a reader expands it.
        check_event_bytes(size.saturating_mul(width))?;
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
        ("scalars", _) | (_, DataClass::Scalar) => {
            (dtype == DataType::DtFloat && shape.is_empty(), "one f32 of rank 0")
        }
        ("histograms", _) => {
            (is_float && matches!(shape, [_, 3]), "floats of the shape [buckets, 3]")
        }
        ("pr_curves", _) => {
            (is_float && matches!(shape, [6, (2..)]), "floats of the shape [6, thresholds]")
        }
        ("mesh", _) => {
            (!is_string && matches!(shape, [_, _, 3]), "numbers of the shape [batch, points, 3]")
        }
        ("text", _) => {
            (is_string && strings().all(|text| str::from_utf8(text).is_ok()), "UTF-8 strings")
        }
        ("images", _) => {
            (is_string && matches!(shape, [(2..)]), "strings: a width, a height, then files")
        }
        ("custom_scalars", _) => (
            is_string
                && shape.is_empty()
                && strings().all(|bytes| proto::Layout::decode(bytes).is_ok()),
            "one encoded Layout",
        ),
        (_, DataClass::BlobSequence) => (is_string && shape.len() == 1, "strings of rank 1"),
        ("audio", _) => {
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
