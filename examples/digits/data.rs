//! The handwritten digits. `README.md` beside this file has their source and format.

pub(crate) const SIDE: usize = 8;
pub(crate) const PIXELS: usize = SIDE * SIDE;
pub(crate) const CLASSES: usize = 10;

pub(crate) struct Digit {
    /// From 0 for blank to 1 for ink.
    pub(crate) pixels: [f32; PIXELS],
    pub(crate) label: usize,
}

/// The digits to train on, and a fifth of them held out.
pub(crate) fn load() -> (Vec<Digit>, Vec<Digit>) {
    let mut train: Vec<Digit> = include_str!("digits.txt").lines().map(parse).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut train);
    let held_out = train.split_off(train.len() * 4 / 5);
    (train, held_out)
}

fn parse(line: &str) -> Digit {
    let mut digits = line.chars().filter_map(|c| c.to_digit(17));
    let mut next = || digits.next().expect("a line holds a label and 64 pixels");
    Digit { label: next() as usize, pixels: std::array::from_fn(|_| next() as f32 / 16.0) }
}
