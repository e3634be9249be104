//! Chooses runs and tags by name.

/// In a pattern, `*` stands for any text and all else for itself.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Filters (each may be repeated; * stands for any text)")]
pub(crate) struct Filter {
    /// Only these runs
    #[arg(long = "run", value_name = "RUN")]
    pub(crate) runs: Vec<String>,

    /// Only these tags
    #[arg(long = "tag", value_name = "TAG")]
    pub(crate) tags: Vec<String>,

    /// Not these tags
    #[arg(long = "without-tag", value_name = "TAG")]
    pub(crate) without_tags: Vec<String>,
}

impl Filter {
    pub(crate) fn wants_run(&self, name: &str) -> bool {
        self.runs.is_empty() || any_matches(&self.runs, name)
    }

    pub(crate) fn wants_tag(&self, tag: &str) -> bool {
        (self.tags.is_empty() || any_matches(&self.tags, tag))
            && !any_matches(&self.without_tags, tag)
    }
}

fn any_matches(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, name))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(name) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else {
        return false;
    };
    middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["train/loss", "*", "train/*", "*loss", "t*/*o*s", "train/loss**"] {
            assert!(matches(pattern, "train/loss"), "{pattern}");
        }
        for pattern in ["train", "", "*train", "train/lo*oss", "*loss*train*", "train.loss"] {
            assert!(!matches(pattern, "train/loss"), "{pattern}");
        }
    }
}
