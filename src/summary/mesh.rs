//! Point clouds and triangles, for the Mesh dashboard.

use json_event_parser::SliceJsonParser;
use prost::Message;

use crate::draft::{Draft, check_event_bytes};
use crate::error::ensure;
use crate::number::Numbers;
use crate::proto::mesh_plugin_data::ContentType;
use crate::proto::summary::Value;
use crate::proto::{DataType, MeshPluginData, TensorProto};
use crate::tensorboard::plugin;
use crate::{Error, Number, Result};

/// A shape in three dimensions, for [`add_mesh`](crate::SummaryWriter::add_mesh).
///
/// TensorBoard takes a tag's config, and whether it has faces and colours, from its first step.
///
/// ```
/// use tensorlog::{Mesh, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// let vertices = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
/// writer.add_mesh("points", Mesh::new(&vertices), 1)?;
///
/// let triangle = Mesh::new(&vertices)
///     .faces(&[[0, 1, 2]])
///     .colors(&[[255, 0, 0], [0, 255, 0], [0, 0, 255]])
///     .config(r#"{"camera": {"cls": "PerspectiveCamera", "fov": 50}}"#);
/// writer.add_mesh("triangle", triangle, 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Mesh<'a> {
    vertices: Numbers<'a>,
    faces: Numbers<'a>,
    colors: Option<&'a [[u8; 3]]>,
    config: &'a str,
}

impl<'a> Mesh<'a> {
    /// A cloud of points, each `[x, y, z]`, stored as `f32`.
    pub fn new(vertices: &'a [[impl Number; 3]]) -> Self {
        Self {
            vertices: Numbers::new(vertices.as_flattened()),
            faces: Numbers::new::<u32>(&[]),
            colors: None,
            config: "{}",
        }
    }

    /// Triangles, each the indices of three vertices.
    pub fn faces(self, faces: &'a [[impl Number; 3]]) -> Self {
        Self { faces: Numbers::new(faces.as_flattened()), ..self }
    }

    /// Red, green and blue for each vertex.
    pub fn colors(self, colors: &'a [[u8; 3]]) -> Self {
        Self { colors: Some(colors), ..self }
    }

    /// The scene, as a JSON object with any of `camera`, `lights` and `material`. Each names a
    /// three.js class in `cls`, beside that class's settings.
    pub fn config(self, json: &'a str) -> Self {
        // A file that was saved on Windows may start with a byte-order mark.
        Self { config: json.trim_start_matches('\u{feff}'), ..self }
    }

    pub(crate) fn draft(self, tag: &str) -> Result<Draft> {
        let count = self.vertices.len() / 3;
        self.check(count)?;
        let mut parts = vec![(
            ContentType::Vertex,
            count,
            TensorProto::floats(&[1, count, 3], self.vertices.to_f32s()),
        )];
        let rows = self.faces.len() / 3;
        if rows > 0 {
            let bytes = self.face_bytes(count)?;
            parts.push((
                ContentType::Face,
                rows,
                TensorProto::packed(DataType::DtInt32, &[1, rows, 3], bytes),
            ));
        }
        if let Some(colors) = self.colors {
            let bytes = colors.as_flattened().to_vec();
            parts.push((
                ContentType::Color,
                count,
                TensorProto::packed(DataType::DtUint8, &[1, count, 3], bytes),
            ));
        }
        let components = parts.iter().map(|&(part, ..)| 1 << part as u32).sum();
        let value = |(part, rows, tensor): (ContentType, usize, TensorProto)| {
            let content = MeshPluginData {
                name: tag.to_owned(),
                content_type: part.into(),
                json_config: self.config.to_owned(),
                shape: vec![1, rows as i32, 3],
                components,
            };
            Value {
                tag: format!("_{}", part.as_str_name()),
                ..tensor.for_plugin(plugin::MESH, content.encode_to_vec())
            }
        };
        Draft::values(parts.into_iter().map(value).collect())
    }

    fn face_bytes(&self, count: usize) -> Result<Vec<u8>> {
        let indices = self.faces.to_f64s();
        let is_vertex = |index: &f64| index.fract() == 0.0 && (0.0..count as f64).contains(index);
        for (number, face @ [a, b, c]) in indices.as_chunks().0.iter().enumerate() {
            ensure!(
                face.iter().all(is_vertex),
                "face {number} is [{a}, {b}, {c}]; expected vertex numbers from 0 to {}",
                count - 1
            );
        }
        Ok(indices.into_iter().flat_map(|index| (index as i32).to_le_bytes()).collect())
    }

    fn check(&self, count: usize) -> Result<()> {
        ensure!(count > 0, "there are no vertices; expected at least one");
        check_event_bytes((count + self.faces.len() / 3).saturating_mul(size_of::<[f32; 3]>()))?;
        let colors = self.colors.map_or(count, <[_]>::len);
        ensure!(
            colors == count,
            "there are {colors} colours; expected one for each of {count} vertices"
        );
        if let Some(error) = SliceJsonParser::new(self.config.as_bytes()).find_map(Result::err) {
            return Err(Error::invalid(format_args!("the config is not JSON: {error}")));
        }
        ensure!(self.config.trim_start().starts_with('{'), "the config is not a JSON object");
        Ok(())
    }
}
