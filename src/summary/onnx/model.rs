//! The structure of an ONNX model, borrowed from its bytes.
//!
//! The numbers in each `match` are the field numbers of the message that it reads. They are given
//! in <https://github.com/onnx/onnx/blob/main/onnx/onnx.proto>.

use std::collections::HashMap;

use super::limits::{Budget, check_depth};
use super::value::Value;
use super::wire::{Field, for_each_field};
use crate::{Error, Result};

/// A longer list or string in an attribute is likely to hold weights, so only its length is shown.
const MAX_LISTED_ITEMS: usize = 16;
const MAX_STRING_BYTES: usize = 200;

/// The key under which PyTorch's exporter lists the modules that a node is in.
const TORCH_SCOPES: &[u8] = b"pkg.torch.onnx.name_scopes";

pub(super) struct Model<'a> {
    pub(super) graph: Graph<'a>,
    pub(super) functions: HashMap<Operator<'a>, Graph<'a>>,
}

/// The main graph, a subgraph, or the body of a function.
#[derive(Default)]
pub(super) struct Graph<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    pub(super) inputs: Vec<Value<'a>>,
    pub(super) outputs: Vec<Value<'a>>,
    pub(super) weights: Vec<Value<'a>>,
    /// The values between the nodes, as far as the exporter has described them.
    pub(super) intermediates: Vec<Value<'a>>,
}

/// A built-in operator, or one of the model's functions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Operator<'a> {
    pub(super) domain: &'a str,
    pub(super) name: &'a str,
    pub(super) overload: &'a str,
}

#[derive(Default)]
pub(super) struct Node<'a> {
    pub(super) name: &'a str,
    pub(super) operator: Operator<'a>,
    /// A Python list, as in `['', 'blocks.0', 'blocks.0.norm', 'layer_norm']`.
    pub(super) torch_scopes: Option<&'a str>,
    /// An empty name stands for an optional input or output that is left out.
    pub(super) inputs: Vec<&'a str>,
    pub(super) outputs: Vec<&'a str>,
    /// Each attribute's name, and its value as it is to be shown.
    pub(super) attributes: Vec<(&'a str, String)>,
    /// The attributes that are graphs, such as the branches of an `If`.
    pub(super) subgraphs: Vec<(&'a str, Graph<'a>)>,
}

/// Reads a `ModelProto`.
pub(super) fn read<'a>(bytes: &'a [u8], budget: &mut Budget) -> Result<Model<'a>> {
    let (mut main, mut functions) = (None, Vec::new());
    for_each_field(bytes, |number, field| {
        match number {
            7 => main = Some(graph(field, 0, budget)?),
            25 => function(field, budget).and_then(|entry| budget.push(&mut functions, entry))?,
            _ => {}
        }
        Ok(())
    })?;
    let graph = main.ok_or_else(|| {
        Error::invalid("the ONNX model has no graph; expected the contents of an .onnx file")
    })?;
    Ok(Model { graph, functions: functions.into_iter().collect() })
}

/// Reads a `GraphProto`.
fn graph<'a>(message: Field<'a>, depth: usize, budget: &mut Budget) -> Result<Graph<'a>> {
    check_depth(depth)?;
    let mut graph = Graph::default();
    for_each_field(message.bytes()?, |number, field| {
        let (list, value) = match number {
            1 => return push_node(field, &mut graph, depth, budget),
            5 => (&mut graph.weights, Value::from_tensor(field, budget)?),
            11 => (&mut graph.inputs, Value::from_info(field, budget)?),
            12 => (&mut graph.outputs, Value::from_info(field, budget)?),
            13 => (&mut graph.intermediates, Value::from_info(field, budget)?),
            15 => (&mut graph.weights, Value::from_sparse_tensor(field, budget)?),
            _ => return Ok(()),
        };
        budget.push(list, value)
    })?;
    Ok(graph)
}

/// Reads a `FunctionProto`.
fn function<'a>(message: Field<'a>, budget: &mut Budget) -> Result<(Operator<'a>, Graph<'a>)> {
    let (mut operator, mut body) = (Operator::default(), Graph::default());
    for_each_field(message.bytes()?, |number, field| {
        match number {
            1 => operator.name = field.text()?,
            4 => budget.push(&mut body.inputs, Value::named(field.text()?))?,
            5 => budget.push(&mut body.outputs, Value::named(field.text()?))?,
            7 => push_node(field, &mut body, 0, budget)?,
            10 => operator.domain = field.text()?,
            12 => {
                let value = Value::from_info(field, budget)?;
                budget.push(&mut body.intermediates, value)?;
            }
            13 => operator.overload = field.text()?,
            _ => {}
        }
        Ok(())
    })?;
    Ok((operator, body))
}

/// Reads a `NodeProto`.
fn push_node<'a>(
    message: Field<'a>,
    graph: &mut Graph<'a>,
    depth: usize,
    budget: &mut Budget,
) -> Result<()> {
    let mut node = Node::default();
    for_each_field(message.bytes()?, |number, field| {
        match number {
            1 => budget.push(&mut node.inputs, field.text()?)?,
            2 => budget.push(&mut node.outputs, field.text()?)?,
            3 => node.name = field.text()?,
            4 => node.operator.name = field.text()?,
            5 => push_attribute(field, &mut node, depth, budget)?,
            7 => node.operator.domain = field.text()?,
            8 => node.operator.overload = field.text()?,
            9 => node.torch_scopes = torch_scopes(field)?.or(node.torch_scopes),
            _ => {}
        }
        Ok(())
    })?;
    if node.operator.name.is_empty() {
        return Err(Error::invalid("the ONNX model has a node with no operator"));
    }
    budget.push(&mut graph.nodes, node)
}

/// Reads a `StringStringEntryProto`, and gives its value if its key is [`TORCH_SCOPES`].
fn torch_scopes(message: Field<'_>) -> Result<Option<&str>> {
    let (mut is_wanted, mut value) = (false, None);
    for_each_field(message.bytes()?, |number, field| {
        match number {
            1 => is_wanted = field.bytes()? == TORCH_SCOPES,
            2 => value = Some(field),
            _ => {}
        }
        Ok(())
    })?;
    value.filter(|_| is_wanted).map(Field::text).transpose()
}

/// Reads an `AttributeProto`.
fn push_attribute<'a>(
    message: Field<'a>,
    node: &mut Node<'a>,
    depth: usize,
    budget: &mut Budget,
) -> Result<()> {
    let (mut name, mut items, mut graphs) = ("", Items::default(), Vec::new());
    for_each_field(message.bytes()?, |number, field| {
        match number {
            1 => name = field.text()?,
            2 | 7 => field.floats()?.for_each(|float| items.push(format_args!("{float:?}"))),
            3 | 8 => field.for_each_integer(|integer| {
                items.push(integer);
                Ok(())
            })?,
            4 | 9 => items.push_string(field.bytes()?),
            5 | 10 => items.push(Value::from_tensor(field, budget)?),
            6 | 11 => {
                let subgraph = graph(field, depth + 1, budget)?;
                budget.push(&mut graphs, subgraph)?;
            }
            14 | 15 => {
                let mut value = Value::default();
                value.read_type(field, budget)?;
                items.push(value);
            }
            21 => items.push(format_args!("the function's {}", field.text()?)),
            22 | 23 => items.push(Value::from_sparse_tensor(field, budget)?),
            _ => {}
        }
        Ok(())
    })?;
    if graphs.is_empty() {
        let text = items.into_text();
        budget.spend(text.len())?;
        return budget.push(&mut node.attributes, (name, text));
    }
    node.subgraphs.extend(graphs.into_iter().map(|graph| (name, graph)));
    Ok(())
}

/// The value of an attribute, which is one item or a list of them.
#[derive(Default)]
struct Items {
    count: usize,
    first: Vec<String>,
}

impl Items {
    fn push(&mut self, item: impl std::fmt::Display) {
        self.count += 1;
        if self.count <= MAX_LISTED_ITEMS {
            self.first.push(item.to_string());
        }
    }

    fn push_string(&mut self, bytes: &[u8]) {
        match (bytes.len() <= MAX_STRING_BYTES).then(|| str::from_utf8(bytes)) {
            Some(Ok(text)) => self.push(text),
            _ => self.push(format_args!("{} bytes", bytes.len())),
        }
    }

    fn into_text(self) -> String {
        match self.count {
            ..=MAX_LISTED_ITEMS => self.first.join(", "),
            count => format!("{count} values"),
        }
    }
}
