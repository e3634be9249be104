//! The edges that the user chose.

use std::iter::successors;

use super::{Bins, MAX_BUCKETS, equal_edges};
use crate::Result;
use crate::error::ensure;

pub(super) fn check(bins: &Bins) -> Result<()> {
    match bins {
        Bins::Auto | Bins::TensorFlow => Ok(()),
        Bins::Uniform(count) => {
            ensure!(
                (1..=MAX_BUCKETS).contains(count),
                "there are {count} bins; expected 1 to {MAX_BUCKETS}"
            );
            Ok(())
        }
        Bins::Edges(edges) => {
            let len = edges.len();
            ensure!(
                (1..=MAX_BUCKETS).contains(&len),
                "there are {len} edges; expected 1 to {MAX_BUCKETS}"
            );
            check_edges(edges)
        }
    }
}

pub(super) fn check_edges(edges: &[f64]) -> Result<()> {
    for (index, &edge) in edges.iter().enumerate() {
        ensure!(edge.is_finite(), "edge {index} is {edge}; expected a finite number");
        let previous = edges[index.saturating_sub(1)];
        ensure!(
            previous <= edge,
            "edge {index} is {edge}, after {previous}; expected ascending edges"
        );
    }
    Ok(())
}

/// The edges that fall inside the values' range, or `None` for `Bins::Auto`.
pub(super) fn edges(bins: &Bins, min: f64, max: f64) -> Option<Vec<f64>> {
    let mut edges: Vec<f64> = match bins {
        Bins::Auto => return None,
        Bins::Uniform(count) => equal_edges(min, max, *count).collect(),
        Bins::TensorFlow => {
            let powers = successors(Some(1e-12), |edge| Some(edge * 1.1));
            let positive: Vec<f64> = powers.take_while(|&edge| edge < 1e20).collect();
            positive
                .iter()
                .rev()
                .map(|edge| -edge)
                .chain([0.0])
                .chain(positive.iter().copied())
                .collect()
        }
        // The last bucket includes its right edge, so that edge starts no bucket.
        Bins::Edges(edges) => edges.strip_suffix(&[max]).unwrap_or(edges).to_vec(),
    };
    edges.retain(|&edge| min < edge && edge <= max);
    edges.dedup();
    Some(edges)
}
