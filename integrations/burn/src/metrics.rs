//! Gives names to the values in Burn's updates, which carry only ids.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use burn_train::metric::store::NumericMetricUpdate;
use burn_train::metric::{MetricAttributes, MetricDefinition, MetricId};

/// The metrics that Burn has announced.
#[derive(Default)]
pub(crate) struct Metrics(HashMap<MetricId, Arc<Metric>>);

pub(crate) struct Metric {
    pub(crate) name: String,
    /// Markdown, or empty.
    pub(crate) description: String,
}

/// The values in one update.
pub(crate) struct Reading {
    pub(crate) values: Vec<(Arc<Metric>, f64)>,
    pub(crate) time: SystemTime,
    /// An epoch's own update has no running values. But nor has a batch's, for some metrics.
    pub(crate) may_end_epoch: bool,
}

impl Metrics {
    pub(crate) fn define(&mut self, definition: &MetricDefinition) {
        let unit = match &definition.attributes {
            MetricAttributes::Numeric(numeric) => numeric.unit.as_ref(),
            MetricAttributes::None => None,
        };
        let parts = [definition.description.clone(), unit.map(|unit| format!("Unit: {unit}"))];
        let description = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        let metric = Metric { name: definition.name.to_string(), description };
        self.0.insert(definition.metric_id.clone(), Arc::new(metric));
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(|metric| metric.name.as_str())
    }

    pub(crate) fn reading(&self, updates: &[NumericMetricUpdate]) -> Reading {
        let values = updates.iter().filter_map(|update| {
            let value = update.numeric_entry.as_ref()?.current();
            Some((self.0.get(&update.entry.metric_id)?.clone(), value))
        });
        Reading {
            values: values.collect(),
            time: SystemTime::now(),
            may_end_epoch: updates.iter().all(|update| update.running_entry.is_none()),
        }
    }
}
