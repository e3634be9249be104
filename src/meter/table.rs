//! A meter's tags, and what each has gathered since the last dump.

use std::mem::replace;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashMap;

use super::dump::{Dump, Item, Name};
use super::refusal::{Refusal, Reported};
use super::sketch::Sketch;
use super::total::{Method, Total};
use super::window::{MAX_WINDOW_LEN, Window};
use crate::Tag;

pub(super) const MAX_TAGS: usize = 100_000;

pub(super) struct Table {
    entries: Vec<Entry>,
    /// Each tag's place among the entries.
    places: HashMap<Arc<str>, usize>,
    /// The places of the entries that have changed since the last dump, in that order. It has room
    /// for them all, so that recording never allocates.
    changed: Vec<usize>,
    last_dump: Instant,
    pub(super) reported: Reported,
}

struct Entry {
    name: Name,
    method: Method,
    is_changed: bool,
    gathered: Gathered,
}

enum Gathered {
    Total(Total),
    Window(Window),
    /// It has a lock of its own, since one call may bring millions of values.
    Sketch(Arc<Mutex<Sketch>>),
}

impl Table {
    pub(super) fn new() -> Self {
        Self {
            entries: Vec::new(),
            places: HashMap::default(),
            changed: Vec::new(),
            last_dump: Instant::now(),
            reported: Reported::default(),
        }
    }

    /// The place of the tag's entry, which is made if need be.
    #[inline]
    pub(super) fn place_of(&mut self, tag: &Tag<'_>, method: Method) -> Result<usize, Refusal> {
        match self.places.get(tag.name()) {
            Some(&place) if self.entries[place].method == method => Ok(place),
            Some(&place) => {
                Err(Refusal::OtherMethod { first: self.entries[place].method, now: method })
            }
            None => self.insert(tag, method),
        }
    }

    #[cold]
    fn insert(&mut self, tag: &Tag<'_>, method: Method) -> Result<usize, Refusal> {
        tag.check().map_err(Refusal::BadTag)?;
        let place = self.entries.len();
        if place == MAX_TAGS {
            return Err(Refusal::TooManyTags);
        }
        let gathered = match method {
            Method::Window(len @ 1..=MAX_WINDOW_LEN) => Gathered::Window(Window::new(len)),
            Method::Window(len) => return Err(Refusal::WindowLen(len)),
            Method::Histogram => Gathered::Sketch(Arc::default()),
            _ => Gathered::Total(Total::empty(method)),
        };
        let name = Name { tag: tag.name().into(), description: tag.description_text().into() };
        self.places.insert(name.tag.clone(), place);
        self.entries.push(Entry { name, method, is_changed: false, gathered });
        self.changed.reserve(self.entries.len() - self.changed.len());
        Ok(place)
    }

    #[inline]
    pub(super) fn add(&mut self, place: usize, value: f64, weight: f64) {
        match &mut self.entries[place].gathered {
            Gathered::Total(total) => total.add(value, weight),
            Gathered::Window(window) => window.push(value),
            Gathered::Sketch(_) => debug_assert!(false, "a histogram is added to through `sketch`"),
        }
        self.mark_changed(place);
    }

    pub(super) fn sketch(&self, place: usize) -> Option<Arc<Mutex<Sketch>>> {
        match &self.entries[place].gathered {
            Gathered::Sketch(sketch) => Some(sketch.clone()),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn mark_changed(&mut self, place: usize) {
        if !replace(&mut self.entries[place].is_changed, true) {
            self.changed.push(place);
        }
    }

    /// Takes what has changed, and starts the totals afresh.
    pub(super) fn take(&mut self) -> Dump {
        let items = self.changed.drain(..).map(|place| {
            let entry = &mut self.entries[place];
            entry.is_changed = false;
            let item = match &mut entry.gathered {
                Gathered::Total(total) => Item::Total(replace(total, Total::empty(entry.method))),
                Gathered::Window(window) => Item::WindowMean(window.take_mean()),
                Gathered::Sketch(sketch) => Item::Sketch(sketch.clone()),
            };
            (place, entry.name.clone(), item)
        });
        let (items, now) = (items.collect(), Instant::now());
        Dump { items, elapsed: now - replace(&mut self.last_dump, now) }
    }

    /// Undoes `take`, and keeps what has been recorded since.
    pub(super) fn put_back(&mut self, dump: Dump) {
        self.last_dump = self.last_dump.checked_sub(dump.elapsed).unwrap_or(self.last_dump);
        for (place, _, item) in dump.items {
            let entry = &mut self.entries[place];
            match (&mut entry.gathered, item) {
                (Gathered::Total(total), Item::Total(earlier)) => {
                    let later = replace(total, earlier);
                    if entry.is_changed {
                        total.merge(later);
                    }
                }
                (Gathered::Window(window), Item::WindowMean(mean)) => window.put_back(mean),
                // A sketch still holds its values.
                _ => {}
            }
            self.mark_changed(place);
        }
    }
}
