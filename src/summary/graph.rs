//! A model's structure, for the Graphs dashboard.

use std::collections::HashSet;
use std::fmt::Display;

use prost::Message;

use super::labels::shown;
use crate::draft::{Content, Draft, check_event_bytes};
use crate::error::{Quoted, ensure};
use crate::number::to_f64;
use crate::proto::attr_value::{ListValue, Value};
use crate::proto::{AttrValue, GraphDef, NodeDef, TensorShapeProto};
use crate::tensorboard::graph::OUTPUT_SHAPES;
use crate::{Error, Number, Result};

/// Operations and what flows between them, for [`add_graph`](crate::SummaryWriter::add_graph).
///
/// ```
/// use tensorlog::{Graph, Node, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// let graph = Graph::new()
///     .node(Node::new("pixels", "Input").shape([-1, 64]))
///     .node(Node::new("hidden/linear", "Linear").input("pixels").attribute("bias", true).shape([-1, 32]))
///     .node(Node::new("hidden/relu", "Relu").input("hidden/linear").shape([-1, 32]));
/// writer.add_graph(graph)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Graph<'a> {
    encoded: &'a [u8],
    added: GraphDef,
}

/// One operation in a [`Graph`], which has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Node {
    def: NodeDef,
    shapes: Vec<TensorShapeProto>,
}

impl<'a> Graph<'a> {
    /// No nodes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The nodes of an encoded TensorFlow `GraphDef`.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let graph_def = b"\x0a\x0a\x0a\x01x\x12\x05Input";
    /// tensorlog::SummaryWriter::new(&dir)?.add_graph(tensorlog::Graph::encoded(graph_def))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn encoded(graph_def: &'a [u8]) -> Self {
        Self { encoded: graph_def, ..Self::default() }
    }

    /// Adds a node. Nodes may come in any order.
    pub fn node(mut self, node: Node) -> Self {
        let Node { mut def, shapes } = node;
        if !shapes.is_empty() {
            let value = Some(Value::List(ListValue { shape: shapes }));
            def.attr.insert(OUTPUT_SHAPES.to_owned(), AttrValue { value });
        }
        self.added.node.push(def);
        self
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        check_event_bytes(self.encoded.len() + self.added.encoded_len())?;
        // Protobuf merges messages that are joined, and this keeps the fields that we do not know.
        let bytes = [self.encoded, &self.added.encode_to_vec()].concat();
        check_nodes(&decode(&bytes)?.node)?;
        Ok(Draft::deferred(bytes.len(), move || Ok(Content::Graph(bytes))))
    }
}

impl Node {
    /// A node with a unique name. Slashes in names group nodes into boxes that can be opened.
    pub fn new(name: impl Into<String>, op: impl Into<String>) -> Self {
        Self {
            def: NodeDef { name: name.into(), op: op.into(), ..NodeDef::default() },
            shapes: Vec::new(),
        }
    }

    /// Adds an input: a node's name, `name:1` for its second output, or `^name` for a control edge.
    pub fn input(mut self, name: impl Into<String>) -> Self {
        self.def.input.push(name.into());
        self
    }

    /// Adds the shape of the next output. Use -1 for a size that varies.
    pub fn shape(mut self, sizes: impl IntoIterator<Item = impl Number>) -> Self {
        self.shapes.push(TensorShapeProto::new(sizes.into_iter().map(|size| to_f64(size) as i64)));
        self
    }

    /// Adds a line to the node's card.
    pub fn attribute(mut self, name: impl Into<String>, value: impl Display) -> Self {
        let value = Some(Value::S(shown(&value).into_bytes()));
        self.def.attr.insert(name.into(), AttrValue { value });
        self
    }
}

pub(super) fn decode(bytes: &[u8]) -> Result<GraphDef> {
    GraphDef::decode(bytes)
        .map_err(|error| Error::invalid(format_args!("the graph is not a GraphDef: {error}")))
}

fn check_nodes(nodes: &[NodeDef]) -> Result<()> {
    ensure!(!nodes.is_empty(), "the graph has no nodes; expected at least one");
    let mut names = HashSet::new();
    for NodeDef { name, .. } in nodes {
        ensure!(!name.is_empty(), "a node of the graph has an empty name");
        ensure!(names.insert(name.as_str()), "the graph has two nodes named {}", Quoted(name));
    }
    for node in nodes {
        for input in &node.input {
            let source = input.strip_prefix('^').unwrap_or(input);
            let without_port = source.rsplit_once(':').map_or(source, |(name, _)| name);
            ensure!(
                names.contains(source) || names.contains(without_port),
                "the graph's node {} has the input {}, which names no node",
                Quoted(&node.name),
                Quoted(input)
            );
        }
    }
    Ok(())
}
