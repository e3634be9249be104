//! Why a value cannot be recorded, and which of those reasons the user has been told.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::table::MAX_TAGS;
use super::total::Method;
use super::window::MAX_WINDOW_LEN;
use crate::{Error, Tag};

/// A program that makes up ever-new bad tags gets this many reports.
const MAX_REPORTS: usize = 1000;

pub(super) enum Refusal {
    BadTag(Error),
    OtherMethod { first: Method, now: Method },
    NegativeWeight(f64),
    WindowLen(usize),
    TooManyTags,
}

#[derive(Default)]
pub(super) struct Reported {
    /// Hashes, because a refused tag may be of any length.
    tags: HashSet<u64>,
    too_many_tags: bool,
}

impl Reported {
    /// The error for `on_error`, unless it has had one for this tag.
    pub(super) fn first_report(&mut self, tag: &Tag<'_>, refusal: Refusal) -> Option<Error> {
        let is_first = match refusal {
            Refusal::TooManyTags => !std::mem::replace(&mut self.too_many_tags, true),
            _ => self.tags.len() < MAX_REPORTS && self.tags.insert(xxh3_64(tag.name().as_bytes())),
        };
        is_first.then(|| refusal.error().for_tag(tag.name()))
    }
}

impl Refusal {
    fn error(self) -> Error {
        let error = match self {
            Self::BadTag(error) => error,
            Self::OtherMethod { first, now } => Error::invalid(format_args!(
                "it was first used with {first} and now with {now}; expected a tag for each"
            )),
            Self::NegativeWeight(weight) => {
                Error::invalid(format_args!("the weight is {weight}; expected 0 or more"))
            }
            Self::WindowLen(len) => Error::invalid(format_args!(
                "the window's length is {len}; expected 1 to {MAX_WINDOW_LEN}"
            )),
            Self::TooManyTags => {
                Error::invalid(format_args!("it is a new tag, and the limit is {MAX_TAGS} tags"))
            }
        };
        error.and("the meter leaves out such values")
    }
}
