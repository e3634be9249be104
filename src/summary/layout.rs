//! Charts that combine scalars, for the Custom Scalars dashboard.

use std::collections::HashMap;

use prost::Message;

use crate::Result;
use crate::draft::Draft;
use crate::error::{Quoted, ensure};
use crate::proto::chart::Content;
use crate::proto::margin_chart_content::Series;
use crate::proto::{self, Category, Chart, MarginChartContent, MultilineChartContent, TensorProto};
use crate::tensorboard::plugin;

/// Charts for [`add_custom_scalars`](crate::SummaryWriter::add_custom_scalars), in named categories.
///
/// ```
/// use tensorlog::{Layout, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// let layout = Layout::new()
///     .multiline("Training", "Losses", ["loss/train", "loss/valid"])
///     .multiline_regex("Training", "Gradients", [r"layer\d+/norm"])
///     .margin("Rollouts", "Reward", ["reward/mean", "reward/min", "reward/max"]);
/// writer.add_custom_scalars(layout)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Layout {
    layout: proto::Layout,
    /// Where each category is in the layout, by its title.
    places: HashMap<String, usize>,
}

impl Layout {
    /// No charts yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a chart with a line for each of these tags.
    pub fn multiline(
        self,
        category: &str,
        title: &str,
        tags: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.multiline_regex(
            category,
            title,
            tags.into_iter().map(|tag| exact_pattern(tag.as_ref())),
        )
    }

    /// Adds a chart with a line for each tag whose start matches one of these Python patterns.
    pub fn multiline_regex(
        self,
        category: &str,
        title: &str,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let tag = patterns.into_iter().map(|pattern| pattern.as_ref().to_owned()).collect();
        self.chart(category, title, Content::Multiline(MultilineChartContent { tag }))
    }

    /// Adds a chart of one tag inside a band, given as `[value, lower, upper]`. All three tags must
    /// be logged at the same steps.
    pub fn margin(self, category: &str, title: &str, tags: [impl AsRef<str>; 3]) -> Self {
        let [value, lower, upper] = tags.map(|tag| tag.as_ref().to_owned());
        let series = vec![Series { value, lower, upper }];
        self.chart(category, title, Content::Margin(MarginChartContent { series }))
    }

    fn chart(mut self, category: &str, title: &str, content: Content) -> Self {
        let chart = Chart { title: title.to_owned(), content: Some(content) };
        let categories = &mut self.layout.category;
        let place = *self.places.entry(category.to_owned()).or_insert_with(|| {
            categories.push(Category { title: category.to_owned(), ..Category::default() });
            categories.len() - 1
        });
        categories[place].chart.push(chart);
        self
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        for chart in self.layout.category.iter().flat_map(|category| &category.chart) {
            let is_empty =
                matches!(&chart.content, Some(Content::Multiline(lines)) if lines.tag.is_empty());
            ensure!(
                !is_empty,
                "the chart {} has no tags; expected at least one",
                Quoted(&chart.title)
            );
        }
        let tensor = TensorProto::strings(&[], vec![self.layout.encode_to_vec()]);
        Draft::values(vec![tensor.for_plugin(plugin::CUSTOM_SCALARS, Vec::new())])
    }
}

/// Without the `$`, the pattern for `loss` would match `loss2` too.
fn exact_pattern(tag: &str) -> String {
    let escape = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    tag.chars().flat_map(escape).chain(['$']).collect()
}
