//! A matrix as a picture.

use ndarray::ArrayView2;
use plotters::prelude::*;
use qmal_core::{Result, Value};

use super::chart::{Canvas, HALF, svg, write};

/// A larger matrix is drawn from this many evenly spaced rows and columns.
const MOST_CELLS: usize = 75;
const SIDE: usize = 300;
const SHADES: usize = 32;
const CORNER: (i32, i32) = (50, 10);

/// A matrix with its first row at the top, from dark at 0, or at its least value if that is lower, to
/// bright at its greatest. A cell that is not finite is left white.
pub fn heat_map(matrix: ArrayView2<'_, f64>) -> Result<String> {
    let finite = matrix.iter().filter(|value| value.is_finite());
    let (low, high) =
        finite.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
    let shade = |value: f64| {
        value
            .is_finite()
            .then(|| (((value - low) / (high - low) * SHADES as f64) as usize).min(SHADES - 1))
    };
    let (rows, columns) = (matrix.nrows().min(MOST_CELLS), matrix.ncols().min(MOST_CELLS));
    svg(HALF, |canvas| {
        for row in 0..rows {
            let values = matrix.row(row * matrix.nrows() / rows);
            let shades: Vec<_> =
                (0..columns).map(|at| shade(values[at * values.len() / columns])).collect();
            let mut start = 0;
            for alike in shades.chunk_by(PartialEq::eq) {
                let corners = [(start, row), (start + alike.len(), row + 1)];
                let corners = corners.map(|(x, y)| (x * SIDE / columns, y * SIDE / rows));
                alike[0].iter().try_for_each(|&shade| fill(canvas, corners, shade))?;
                start += alike.len();
            }
        }
        for shade in 0..SHADES {
            let [top, bottom] = [shade + 1, shade].map(|step| SIDE - step * SIDE / SHADES);
            fill(canvas, [(SIDE + 16, top), (SIDE + 32, bottom)], shade)?;
        }
        let x = CORNER.0 + SIDE as i32 + 38;
        write(canvas, &Value::Number(high).to_string(), (x, CORNER.1 + 6))?;
        write(canvas, &Value::Number(low).to_string(), (x, CORNER.1 + SIDE as i32 - 6))
    })
}

fn fill(canvas: &Canvas<'_>, corners: [(usize, usize); 2], shade: usize) -> super::chart::Drawn {
    let corners = corners.map(|(x, y)| (CORNER.0 + x as i32, CORNER.1 + y as i32));
    let colour: RGBColor = ViridisRGB::get_color(shade as f32 / (SHADES - 1) as f32);
    canvas.draw(&Rectangle::new(corners, colour.filled()))
}
