//! Writes a model's nodes as TensorFlow's.
//!
//! In ONNX, a node names the values that it reads. In TensorFlow, it names the nodes that make them.

use std::collections::HashMap;
use std::rc::Rc;

use prost::Message;

use super::limits::{Budget, check_depth};
use super::model::{Graph, Model, Node};
use super::names::{self, Names};
use super::value::Value;
use crate::error::{Quoted, ensure};
use crate::proto::attr_value::{self, ListValue};
use crate::proto::{AttrValue, GraphDef, NodeDef, TensorShapeProto};
use crate::tensorboard::graph::{CONSTANT_OP, OUTPUT_SHAPES};
use crate::{Error, Result};

/// An input as a `NodeDef` gives it: `node` or `node:output`. `None` is an input that is left out.
type Input = Option<Rc<str>>;

/// What is known about the values of one graph.
#[derive(Default)]
struct Values<'a> {
    makers: HashMap<&'a str, Input>,
    types: HashMap<&'a str, &'a Value<'a>>,
    /// A subgraph can also read the values of the graphs around it.
    outer: Option<&'a Values<'a>>,
}

/// How a graph is joined to what is around it.
#[derive(Clone, Copy)]
enum Role<'a> {
    Main,
    Subgraph { outer: &'a Values<'a>, arguments: &'a [Input] },
    Function { arguments: &'a [Input] },
}

struct Converter<'a> {
    model: &'a Model<'a>,
    budget: Budget,
    names: Names,
    depth: usize,
    graph_def: Vec<u8>,
}

/// The model as an encoded `GraphDef`.
pub(super) fn graph_def(model: &Model<'_>, budget: Budget) -> Result<Vec<u8>> {
    let Graph { nodes, outputs, .. } = &model.graph;
    ensure!(
        !(nodes.is_empty() && outputs.is_empty()),
        "the ONNX model has no nodes; expected at least one"
    );
    let mut converter =
        Converter { model, budget, names: Names::default(), depth: 0, graph_def: Vec::new() };
    for (output, maker) in outputs.iter().zip(converter.graph(&model.graph, "", Role::Main)?) {
        let name = converter.claim("", output.name)?;
        converter.write_value(name, "Output", output, &[maker])?;
    }
    Ok(converter.graph_def)
}

impl Converter<'_> {
    /// Writes a graph's nodes inside the box `scope`, and returns what makes its outputs.
    fn graph(&mut self, graph: &Graph<'_>, scope: &str, role: Role<'_>) -> Result<Vec<Input>> {
        check_depth(self.depth)?;
        self.depth += 1;
        let mut values = self.inputs_and_weights(graph, scope, role)?;
        for value in graph.intermediates.iter().chain(&graph.outputs) {
            self.budget.spend(size_of::<(&str, &Value)>() + value.name.len())?;
            if !value.type_name.is_empty() {
                values.types.insert(value.name, value);
            }
        }
        // All nodes are named first, because some tools do not keep them in order.
        let node_names = self.name_nodes(graph, scope, &mut values)?;
        for (node, name) in graph.nodes.iter().zip(node_names) {
            self.node(node, name, &values)?;
        }
        self.depth -= 1;
        graph.outputs.iter().map(|output| self.maker(output.name, &values)).collect()
    }

    fn inputs_and_weights<'a>(
        &mut self,
        graph: &'a Graph<'a>,
        scope: &str,
        role: Role<'a>,
    ) -> Result<Values<'a>> {
        let mut values = Values::default();
        for weight in &graph.weights {
            let name = self.claim(scope, &names::dots_to_slashes(weight.name))?;
            self.define(weight.name, Some(name.as_str().into()), &mut values)?;
            self.write_value(name, CONSTANT_OP, weight, &[])?;
        }
        for (index, input) in graph.inputs.iter().enumerate() {
            let argument = |arguments: &[Input]| arguments.get(index).cloned().flatten();
            let source = match role {
                Role::Function { arguments } => {
                    self.define(input.name, argument(arguments), &mut values)?;
                    continue;
                }
                // `Loop`, `Scan` and `SequenceMap` hand their inputs to their body, in order.
                Role::Subgraph { arguments, .. } if arguments.len() == graph.inputs.len() => {
                    argument(arguments)
                }
                _ => None,
            };
            // Older models list each weight among the inputs too.
            self.budget.spend(size_of::<&str>() + input.name.len())?;
            if !values.makers.contains_key(input.name) {
                let name = self.claim(scope, input.name)?;
                self.define(input.name, Some(name.as_str().into()), &mut values)?;
                self.write_value(name, "Input", input, &[source])?;
            }
        }
        if let Role::Subgraph { outer, .. } = role {
            values.outer = Some(outer);
        }
        Ok(values)
    }

    fn name_nodes<'a>(
        &mut self,
        graph: &'a Graph<'a>,
        scope: &str,
        values: &mut Values<'a>,
    ) -> Result<Vec<String>> {
        let mut node_names = Vec::new();
        for (node, module) in graph.nodes.iter().zip(names::modules(&graph.nodes)) {
            self.budget.spend(node.name.len() + node.torch_scopes.map_or(0, str::len))?;
            let name = self.claim(scope, &names::path(node, module))?;
            for (index, output) in node.outputs.iter().enumerate() {
                let maker = if index == 0 { name.clone() } else { format!("{name}:{index}") };
                self.define(output, Some(maker.into()), values)?;
            }
            node_names.push(name);
        }
        Ok(node_names)
    }

    /// A node's subgraphs, or the body of the function that it calls, go in a box of its name.
    fn node(&mut self, node: &Node<'_>, name: String, values: &Values<'_>) -> Result<()> {
        let arguments: Vec<_> =
            node.inputs.iter().map(|input| self.maker(input, values)).collect::<Result<_>>()?;
        let mut inputs = match self.model.functions.get(&node.operator) {
            Some(body) => self.graph(body, &name, Role::Function { arguments: &arguments })?,
            None => arguments.clone(),
        };
        for (attribute, subgraph) in &node.subgraphs {
            let scope = self.claim(&name, attribute)?;
            let role = Role::Subgraph { outer: values, arguments: &arguments };
            inputs.extend(self.graph(subgraph, &scope, role)?);
        }

        let op = if node.operator.name == "Constant" { CONSTANT_OP } else { node.operator.name };
        let mut def = NodeDef { name, op: op.to_owned(), ..NodeDef::default() };
        let operator = [("domain", node.operator.domain), ("overload", node.operator.overload)];
        let attributes = node.attributes.iter().map(|(key, text)| (*key, text.as_str()));
        for (key, text) in
            attributes.chain(operator.into_iter().filter(|(_, text)| !text.is_empty()))
        {
            self.set_attribute(&mut def, key, text.to_owned())?;
        }
        let outputs = node.outputs.iter().map(|output| values.types.get(output).copied());
        self.write(def, &inputs, &outputs.collect::<Vec<_>>())
    }

    fn claim(&mut self, scope: &str, path: &str) -> Result<String> {
        self.budget.spend(size_of::<(String, usize)>() + scope.len() + path.len())?;
        Ok(self.names.claim(&names::inside(scope, path)))
    }

    fn define<'a>(&mut self, value: &'a str, maker: Input, values: &mut Values<'a>) -> Result<()> {
        let text_bytes = value.len() + maker.as_deref().map_or(0, str::len);
        self.budget.spend(size_of::<(&str, Input)>() + text_bytes)?;
        values.makers.insert(value, maker);
        Ok(())
    }

    fn maker(&mut self, value: &str, values: &Values<'_>) -> Result<Input> {
        self.budget.spend(size_of::<Input>() + value.len())?;
        if value.is_empty() {
            return Ok(None);
        }
        let mut graphs = std::iter::successors(Some(values), |values| values.outer);
        graphs.find_map(|values| values.makers.get(value).cloned()).ok_or_else(|| {
            Error::invalid(format_args!(
                "the ONNX model uses the value {}, but no input, weight or node makes it",
                Quoted(value)
            ))
        })
    }

    /// The viewer gives a meaning of its own to attributes that start with an underscore.
    fn set_attribute(&mut self, def: &mut NodeDef, key: &str, text: String) -> Result<()> {
        self.budget.spend(size_of::<(String, AttrValue)>() + key.len() + text.len())?;
        let value = Some(attr_value::Value::S(text.into_bytes()));
        def.attr.insert(key.trim_start_matches('_').to_owned(), AttrValue { value });
        Ok(())
    }

    fn write_value(
        &mut self,
        name: String,
        op: &str,
        value: &Value<'_>,
        inputs: &[Input],
    ) -> Result<()> {
        let def = NodeDef { name, op: op.to_owned(), ..NodeDef::default() };
        self.write(def, inputs, &[Some(value).filter(|value| !value.type_name.is_empty())])
    }

    fn write(
        &mut self,
        mut def: NodeDef,
        inputs: &[Input],
        outputs: &[Option<&Value<'_>>],
    ) -> Result<()> {
        for input in inputs.iter().flatten() {
            self.budget.spend(input.len())?;
            def.input.push(input.to_string());
        }
        if outputs.iter().any(Option::is_some) {
            let mut shape = Vec::new();
            for (index, output) in outputs.iter().enumerate() {
                let sizes = output.and_then(|output| output.shape.as_ref());
                self.budget.spend(sizes.map_or(0, |sizes| size_of_val(&sizes[..])))?;
                shape.push(match sizes {
                    Some(sizes) => TensorShapeProto::new(sizes.iter().map(|size| size.size())),
                    None => TensorShapeProto { unknown_rank: true, dim: Vec::new() },
                });
                // Edges show only sizes. This adds the type, and the names of sizes that vary.
                let key =
                    if outputs.len() == 1 { "output".into() } else { format!("output {index}") };
                if let Some(output) = output {
                    self.set_attribute(&mut def, &key, output.to_string())?;
                }
            }
            let value = Some(attr_value::Value::List(ListValue { shape }));
            def.attr.insert(OUTPUT_SHAPES.to_owned(), AttrValue { value });
        }
        self.budget.spend(def.name.len() + def.op.len())?;
        // Protobuf merges messages that are joined, so only one node is held at a time.
        self.graph_def.extend(GraphDef { node: vec![def] }.encode_to_vec());
        Ok(())
    }
}
