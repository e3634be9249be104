//! A borrowed list of anything that can be shown, with its type erased.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Labels<'a> {
    len: usize,
    get: Arc<dyn Fn(usize) -> String + Send + Sync + 'a>,
}

impl<'a> Labels<'a> {
    pub(super) fn new(labels: &'a [impl Display + Sync]) -> Self {
        Self { len: labels.len(), get: Arc::new(|index| shown(&labels[index])) }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn get(&self, index: usize) -> String {
        (self.get)(index)
    }
}

/// Like `to_string`, which would panic if the user's `Display` failed.
pub(super) fn shown(value: &impl Display) -> String {
    let mut text = String::new();
    write!(text, "{value}").ok();
    text
}

impl fmt::Debug for Labels<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} labels]", self.len)
    }
}
