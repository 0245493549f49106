//! The centres of one class, and distances from them.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use super::axes::{Axis, place};
use super::{Class, LEVELS};

/// Draws rows that lie far from those drawn before, and averages the rows that are nearest to each.
/// More rounds of averaging find new classes no better.
pub(super) fn find(class: &Class<'_>, axes: &[Axis]) -> Vec<Vec<u8>> {
    let count = class.rows.len();
    let (mut by_axis, mut lengths) = (vec![0.0; axes.len() * count], Vec::new());
    let mut point = Vec::new();
    for (at, &row) in class.rows.iter().enumerate() {
        place(row, axes, &mut point);
        point.iter().enumerate().for_each(|(axis, &value)| by_axis[axis * count + at] = value);
        lengths.push(point.iter().map(|value| value * value).sum::<f32>());
    }

    let (mut rng, mut with_drawn) = (class.seed.child("centres").rng(), Vec::new());
    let (mut nearest, mut distances) = (vec![0; count], vec![1.0_f32; count]);
    for centre in 0..class.centres {
        // It fails once every row is a copy of a drawn one.
        let Ok(far) = WeightedIndex::new(&distances) else { break };
        place(class.rows[rng.sample(far)], axes, &mut point);
        let length = products(&point, &by_axis, count, &mut with_drawn);
        for (at, &product) in with_drawn.iter().enumerate() {
            let distance = distance(product, length, lengths[at]);
            if distance < distances[at] {
                (nearest[at], distances[at]) = (centre, distance);
            }
        }
    }

    let mut members = vec![Vec::new(); class.centres];
    nearest.iter().enumerate().for_each(|(at, &centre)| members[centre].push(at));
    let mean = |rows: &Vec<usize>| {
        let level = |(axis, values): (&Axis, &[f32])| {
            let sum: f32 = rows.iter().map(|&at| values[at]).sum();
            (sum / rows.len() as f32 / axis.weight * LEVELS).round() as u8
        };
        axes.iter().zip(by_axis.chunks(count)).map(level).collect()
    };
    members.iter().filter(|rows| !rows.is_empty()).map(mean).collect()
}

/// Overwrites `products` with those of `point` and each of `count` others, which are held axis by
/// axis. It returns the point's squared length.
pub(super) fn products(
    point: &[f32],
    by_axis: &[f32],
    count: usize,
    products: &mut Vec<f32>,
) -> f32 {
    products.clear();
    products.resize(count, 0.0);
    let mut length = 0.0;
    for (&value, others) in point.iter().zip(by_axis.chunks(count)).filter(|pair| *pair.0 != 0.0) {
        length += value * value;
        products.iter_mut().zip(others).for_each(|(sum, other)| *sum += value * other);
    }
    length
}

/// Tanimoto's distance, from two points' product and squared lengths.
pub(super) fn distance(product: f32, left: f32, right: f32) -> f32 {
    let union = left + right - product;
    ((union - product) / union.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}
