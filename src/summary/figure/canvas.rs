//! Rectangles and text, on a white page that grows to hold them.

use super::font::Text;
use crate::summary::raster::{Raster, Size};

pub(super) type Color = [u8; 3];

pub(super) const WHITE: Color = [255; 3];
pub(super) const INK: Color = [20; 3];

/// In pixels, from the top left of the grid of cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rectangle {
    pub(super) left: i32,
    pub(super) top: i32,
    pub(super) width: i32,
    pub(super) height: i32,
}

/// The point of a text that is put at a given place.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Right,
    Up,
}

enum Shape {
    /// Rows of equal cells, `columns` to a row, that fill the shape's rectangle.
    Cells {
        colors: Vec<Color>,
        columns: usize,
    },
    Text {
        text: Text,
        direction: Direction,
        color: Color,
    },
}

#[derive(Default)]
pub(super) struct Canvas {
    shapes: Vec<(Rectangle, Shape)>,
}

impl Rectangle {
    pub(super) fn new(left: i32, top: i32, width: i32, height: i32) -> Self {
        Self { left, top, width, height }
    }

    pub(super) fn right(self) -> i32 {
        self.left + self.width
    }

    pub(super) fn bottom(self) -> i32 {
        self.top + self.height
    }

    pub(super) fn grown(self, by: i32) -> Self {
        Self::new(self.left - by, self.top - by, self.width + 2 * by, self.height + 2 * by)
    }

    fn union(self, other: Self) -> Self {
        let (left, top) = (self.left.min(other.left), self.top.min(other.top));
        let (right, bottom) = (self.right().max(other.right()), self.bottom().max(other.bottom()));
        Self::new(left, top, right - left, bottom - top)
    }
}

impl Canvas {
    pub(super) fn fill(&mut self, area: Rectangle, color: Color) {
        self.cells(area, vec![color], 1);
    }

    pub(super) fn cells(&mut self, area: Rectangle, colors: Vec<Color>, columns: usize) {
        self.shapes.push((area, Shape::Cells { colors, columns }));
    }

    /// The middle of the line's height is put at `(x, y)`.
    pub(super) fn text(
        &mut self,
        text: Text,
        (x, y): (i32, i32),
        anchor: Anchor,
        direction: Direction,
        color: Color,
    ) {
        let (length, height) = (text.width().ceil() as i32, text.size.ceil() as i32);
        let before = match anchor {
            Anchor::Start => 0,
            Anchor::Middle => length / 2,
            Anchor::End => length,
        };
        let area = match direction {
            Direction::Right => Rectangle::new(x - before, y - height / 2, length, height),
            Direction::Up => Rectangle::new(x - height / 2, y + before - length, height, length),
        };
        self.shapes.push((area, Shape::Text { text, direction, color }));
    }

    /// The smallest rectangle that holds all that has been drawn.
    pub(super) fn bounds(&self) -> Rectangle {
        self.shapes.iter().map(|(area, _)| *area).fold(Rectangle::new(0, 0, 0, 0), Rectangle::union)
    }

    /// The page is opaque, so that it can be read in TensorBoard's dark theme too.
    pub(super) fn render(self, margin: i32) -> Raster {
        let bounds = self.bounds().grown(margin);
        let size =
            Size { height: bounds.height as usize, width: bounds.width as usize, channels: 3 };
        let mut page = Page { bounds, pixels: vec![WHITE; size.height * size.width] };
        for (area, shape) in self.shapes {
            match shape {
                Shape::Cells { colors, columns } => page.paint_cells(area, &colors, columns),
                Shape::Text { text, direction: Direction::Right, color } => {
                    text.draw(|x, y, share| page.blend(area.left + x, area.top + y, color, share));
                }
                Shape::Text { text, direction: Direction::Up, color } => {
                    text.draw(|x, y, share| {
                        page.blend(area.left + y, area.bottom() - 1 - x, color, share)
                    });
                }
            }
        }
        Raster { size, bytes: page.pixels.into_flattened() }
    }
}

struct Page {
    bounds: Rectangle,
    pixels: Vec<Color>,
}

impl Page {
    fn index(&self, x: i32, y: i32) -> usize {
        ((y - self.bounds.top) * self.bounds.width + x - self.bounds.left) as usize
    }

    fn paint_cells(&mut self, area: Rectangle, colors: &[Color], columns: usize) {
        let (width, height, rows) =
            (area.width as usize, area.height as usize, colors.len() / columns);
        let (mut line, mut line_row) = (Vec::new(), None);
        for y in 0..height {
            let row = y * rows / height;
            if line_row.replace(row) != Some(row) {
                line.clear();
                for &color in &colors[row * columns..][..columns] {
                    line.extend(std::iter::repeat_n(color, width / columns));
                }
            }
            let start = self.index(area.left, area.top + y as i32);
            self.pixels[start..][..line.len()].copy_from_slice(&line);
        }
    }

    /// An accent can reach beyond its line, and so beyond the page.
    fn blend(&mut self, x: i32, y: i32, color: Color, share: f32) {
        let bounds = self.bounds;
        if (bounds.left..bounds.right()).contains(&x) && (bounds.top..bounds.bottom()).contains(&y)
        {
            let (index, share) = (self.index(x, y), share.min(1.0));
            for (old, new) in self.pixels[index].iter_mut().zip(color) {
                *old = (f32::from(*old) * (1.0 - share) + f32::from(new) * share + 0.5) as u8;
            }
        }
    }
}
