//! Curves in Braille dots.

use std::collections::BTreeMap;
use std::io::{self, Write};

use textplots::{Chart, ColorPlot, Shape};

use crate::show::{counted, printable, short};

/// Near enough to the basic colours that a terminal with only those keeps them apart.
const COLORS: [(u8, u8, u8); 6] =
    [(0, 205, 205), (205, 205, 0), (205, 0, 205), (0, 205, 0), (205, 0, 0), (92, 92, 255)];
/// The dots across and down one character.
const CELL: (usize, usize) = (2, 4);
/// The columns kept for the labels of values.
const MARGIN: usize = 12;

/// Points in order of step.
#[derive(Default)]
pub(crate) struct Curve(Vec<(i64, f64)>);

impl Curve {
    /// A step that goes back replaces what came after it, as in TensorBoard.
    pub(crate) fn push(&mut self, step: i64, value: f64) {
        self.rewind(step);
        self.0.push((step, value));
    }

    pub(crate) fn rewind(&mut self, step: i64) {
        while self.0.pop_if(|(last, _)| *last >= step).is_some() {}
    }

    fn finite(&self) -> impl Iterator<Item = (i64, f64)> {
        self.0.iter().copied().filter(|(_, value)| value.is_finite())
    }

    /// In the unit square, with the extremes of each column of dots, so that no spike is lost.
    fn outline(&self, bounds: &Bounds, dots_across: usize) -> Vec<(f32, f32)> {
        let mut columns = Vec::<(f32, [f32; 4])>::new();
        for point in self.finite() {
            let (x, y) = bounds.locate(point);
            let x = (x * dots_across as f32).round() / dots_across as f32;
            match columns.last_mut() {
                Some((column, [_, low, high, last])) if *column == x => {
                    (*low, *high, *last) = (low.min(y), high.max(y), y);
                }
                _ => columns.push((x, [y; 4])),
            }
        }
        columns.into_iter().flat_map(|(x, ys)| ys.map(|y| (x, y))).collect()
    }
}

struct Bounds {
    steps: (i64, i64),
    values: (f64, f64),
}

impl Bounds {
    fn of(mut points: impl Iterator<Item = (i64, f64)>) -> Option<Self> {
        let (step, value) = points.next()?;
        let first = Self { steps: (step, step), values: (value, value) };
        Some(points.fold(first, |Self { steps, values }, (step, value)| Self {
            steps: (steps.0.min(step), steps.1.max(step)),
            values: (values.0.min(value), values.1.max(value)),
        }))
    }

    /// Scaled here because the chart's own `f32`s cannot tell large steps apart.
    fn locate(&self, (step, value): (i64, f64)) -> (f32, f32) {
        let share = |part: f64, whole: f64| if whole > 0.0 { (part / whole) as f32 } else { 0.5 };
        let ((first, last), (low, high)) = (self.steps, self.values);
        let x = share(step.abs_diff(first) as f64, last.abs_diff(first) as f64);
        // Halved so that the differences cannot overflow.
        (x, share(value / 2.0 - low / 2.0, high / 2.0 - low / 2.0))
    }
}

/// Draws the curves over one another, then a legend, in about `columns` by `rows` characters.
pub(crate) fn draw(
    out: &mut impl Write,
    curves: &BTreeMap<String, Curve>,
    columns: usize,
    rows: usize,
) -> io::Result<()> {
    let columns = columns.saturating_sub(MARGIN + 2).clamp(20, 500);
    let rows = rows.saturating_sub(curves.len() + 1).clamp(5, 30);
    if let Some(bounds) = Bounds::of(curves.values().flat_map(Curve::finite)) {
        let dots = ((columns - 1) * CELL.0, rows * CELL.1 - 1);
        let outlines: Vec<_> =
            curves.values().map(|curve| curve.outline(&bounds, dots.0)).collect();
        let canvas = paint(outlines.iter().map(Vec::as_slice).zip(0..), dots);
        for (row, line) in canvas.lines().enumerate() {
            let label = match row {
                0 => label(bounds.values.1),
                _ if row + 1 == rows => label(bounds.values.0),
                _ => String::new(),
            };
            writeln!(out, "{label:>MARGIN$} │{}", line.trim_end())?;
        }
        let (first, last) = (bounds.steps.0.to_string(), bounds.steps.1);
        let rest = columns.saturating_sub(first.len() + 1);
        writeln!(out, "{:MARGIN$}  {first} {last:>rest$}", "")?;
    }
    for (index, (run, curve)) in curves.iter().enumerate() {
        let Some(&(step, value)) = curve.0.last() else { continue };
        // Painted like the curve, so that the two agree on whether and how to use colour.
        let swatch = paint([(&[(0.0, 0.5), (0.1, 0.5)][..], index)].into_iter(), (32, 3));
        let (run, value) = (printable(run), short(value));
        let points = counted(curve.0.len() as u64, "point");
        write!(out, "{} {run}: {value} at step {step}, {points}", swatch.trim_end())?;
        match curve.0.len() - curve.finite().count() {
            0 => writeln!(out)?,
            hidden => writeln!(out, ", {hidden} not finite")?,
        }
    }
    Ok(())
}

/// Lines in the unit square, each with the number of its colour.
fn paint<'a>(
    lines: impl Iterator<Item = (&'a [(f32, f32)], usize)>,
    (across, down): (usize, usize),
) -> String {
    let shapes: Vec<_> = lines.map(|(points, color)| (Shape::Lines(points), color)).collect();
    let mut chart = Chart::new_with_y_range(across as u32, down as u32, 0.0, 1.0, 0.0, 1.0);
    let chart = shapes.iter().fold(&mut chart, |chart, (shape, color)| {
        chart.linecolorplot(shape, COLORS[color % COLORS.len()].into())
    });
    chart.figures();
    chart.frame()
}

fn label(value: f64) -> String {
    Some(short(value)).filter(|text| text.len() <= MARGIN).unwrap_or_else(|| format!("{value:.4e}"))
}
