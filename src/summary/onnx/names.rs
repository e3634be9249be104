//! Names for the Graphs dashboard, where a slash puts a node inside a box.

use std::collections::HashMap;

use super::model::Node;

/// The viewer keeps nodes in plain JavaScript objects, which already have these keys.
const JAVASCRIPT_KEYS: [&str; 7] = [
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
];

/// The names that are taken, each with the last number that was added to it.
#[derive(Default)]
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    /// A name like `path` that the viewer can take, and that no other node has.
    pub(super) fn claim(&mut self, path: &str) -> String {
        let wanted = without_syntax(path);
        let mut name = wanted.clone();
        if let Some(mut number) = self.0.get(&wanted).copied() {
            while self.0.contains_key(&name) {
                number += 1;
                name = format!("{wanted}_{number}");
            }
            self.0.insert(wanted, number);
        }
        self.0.insert(name.clone(), 0);
        name
    }
}

/// Replaces what the viewer would read as something other than a name.
fn without_syntax(path: &str) -> String {
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    // A colon starts an output's number, and a caret marks a control edge. The viewer does not undo
    // the escapes that the server adds to the others.
    let is_syntax = |letter: char| letter.is_control() || ":^\\\"'".contains(letter);
    let name = parts.join("/").replace(is_syntax, "_");
    let first = name.split('/').next().unwrap_or_default();
    // Two underscores start the viewer's own names, and JavaScript's.
    let is_reserved =
        first.is_empty() || first.starts_with("__") || JAVASCRIPT_KEYS.contains(&first);
    if is_reserved { format!("node_{name}") } else { name }
}

/// Turns `blocks.0.norm` into `blocks.0/norm`. An index stays with its list.
pub(super) fn dots_to_slashes(name: &str) -> String {
    if name.contains('/') {
        return name.to_owned();
    }
    let mut path = String::new();
    for part in name.split('.') {
        if !path.is_empty() {
            path.push(if part.starts_with(|letter: char| letter.is_ascii_digit()) {
                '.'
            } else {
                '/'
            });
        }
        path.push_str(part);
    }
    path
}

/// The box that each node belongs in, for exporters that do not put it in the node's name.
///
/// PyTorch's optimizer makes nodes that list no module. Nodes are in the order of the program, so
/// those go in the box that holds both of their neighbours.
pub(super) fn modules<'a>(nodes: &[Node<'a>]) -> Vec<&'a str> {
    let mut modules: Vec<&str> = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let Some(scopes) = node.torch_scopes else { continue };
        // The last item is the operation, and the one before it is the innermost module.
        let module = scopes.rsplit(", ").nth(1).unwrap_or_default().trim_matches(['[', '\'']);
        let shared = modules.last().map_or("", |previous| shared_start(previous, module, '.'));
        modules.resize(index, shared);
        modules.push(module);
    }
    modules.resize(nodes.len(), "");
    modules
}

/// A node's path, as the exporter meant it.
pub(super) fn path(node: &Node<'_>, module: &str) -> String {
    let name = match node.name.trim_matches('/') {
        "" => node.operator.name,
        name if module.is_empty() && node.torch_scopes.is_none() => return name.to_owned(),
        name => name.strip_prefix("node_").unwrap_or(name),
    };
    if module.is_empty() { name.to_owned() } else { format!("{}/{name}", dots_to_slashes(module)) }
}

/// Puts a path inside a box. Exporters repeat the scopes of a subgraph's owner in the names of its
/// nodes, so those are left out.
pub(super) fn inside(scope: &str, path: &str) -> String {
    let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
    format!("{scope}/{}", &path[shared_start(parent, scope, '/').len()..])
}

/// The whole parts that both names start with.
fn shared_start<'a>(name: &'a str, other: &str, separator: char) -> &'a str {
    let pairs = name.split(separator).zip(other.split(separator));
    let len: usize = pairs.take_while(|(a, b)| a == b).map(|(part, _)| part.len() + 1).sum();
    &name[..len.saturating_sub(1)]
}
