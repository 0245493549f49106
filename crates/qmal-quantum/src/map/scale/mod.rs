//! Scales that suit the map and the rows.
//!
//! The *distance* at a scale is the mean, over pairs of rows, of the squared differences of their
//! angles, summed over all terms and repetitions. While no angle differs much, the kernel is near
//! `exp(-distance)`. So the distance plays the part of an RBF kernel's `gamma |x - y|^2`, and it
//! follows the width, the entanglement, `phi` and the spread of the features.

mod distance;

use qmal_core::Features;
use qmal_learn::svm::KERNEL_CANDIDATES;

use self::distance::Distance;
use crate::FeatureMap;
use crate::map::{Encoding, Pairwise, TwoValues};

/// The grid's first distance, and the ratio of one to the next. Below it the kernel is all but
/// linear, and past its end all but the identity.
const GRID: (f64, f64) = (0.375, 2.0);
/// The distance of a fit that is not tuned.
const USUAL_DISTANCE: f64 = 2.0;
/// Searches end when the distance is within about twice this share of the one wanted.
const TOLERANCE: f64 = 0.01;
/// The distance has levelled off if a step leaves this share of the way, on a log scale.
const LEVEL: f64 = 0.95;
const MAX_STEPS: usize = 40;

/// The scale of a fit that is not tuned.
pub(crate) fn usual(map: &FeatureMap, rows: &Features) -> f64 {
    of_kernel(&[USUAL_DISTANCE], map, rows)[0]
}

/// The scales among which tuning chooses, ascending.
pub(crate) fn grid(map: &FeatureMap, rows: &Features) -> Vec<f64> {
    let distance = |step| GRID.0 * GRID.1.powi(step as i32);
    of_kernel(&Vec::from_iter((0..KERNEL_CANDIDATES).map(distance)), map, rows)
}

/// A scale of two significant digits near the given distance; 1 if the rows do not vary, or the
/// map is one that the kernel will refuse.
pub(crate) fn at_distance(wanted: f64, map: &FeatureMap, rows: &Features) -> f64 {
    let Some(mut distance) = distance::of_angles(map, rows) else { return 1.0 };
    within_domain(rounded(search(wanted, &mut distance, start(rows))), map, rows)
}

/// The scales at which a kernel has the `wanted` distances.
fn of_kernel(wanted: &[f64], map: &FeatureMap, rows: &Features) -> Vec<f64> {
    let is_full = |map: &Pairwise<'_>| map.is_symmetric() && map.is_entangling();
    let full = Pairwise::of(map, rows.ncols(), 1.0).filter(is_full);
    let of_counts = |map| Some(distance::of_counts(map, TwoValues::of(&[rows]).ok()?, rows));
    let Some(mut distance) = full.and_then(of_counts).or_else(|| distance::of_angles(map, rows))
    else {
        return vec![1.0; wanted.len()];
    };
    let start = start(rows);
    let scale = |&wanted: &f64| rounded(search(wanted, &mut distance, start));
    wanted.iter().map(scale).map(|scale| within_domain(scale, map, rows)).collect()
}

/// `scale`, or a smaller one if only there the user's own angles, such as `asin(x[0])`, are finite.
fn within_domain(scale: f64, map: &FeatureMap, rows: &Features) -> f64 {
    if map.template().is_none() {
        return scale;
    }
    let is_finite = |&scale: &f64| {
        let encoding = Encoding::new(map, rows.ncols(), scale);
        encoding.is_ok_and(|encoding| rows.rows().all(|row| encoding.angles(row).is_ok()))
    };
    let smaller = std::iter::successors(Some(scale), |last| Some(rounded(0.85 * last)));
    smaller.take(MAX_STEPS).find(is_finite).unwrap_or(scale)
}

/// A scale at which the angles are about linear in it.
fn start(rows: &Features) -> f64 {
    1e-3 / rows.stored_values().iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// The first step assumes that the angles are linear in the scale. Once the search has passed the
/// answer, it bisects. It ends early where the distance levels off, as it does if angles are bounded.
fn search(wanted: f64, distance: &mut Distance<'_>, start: f64) -> f64 {
    let (mut scale, mut below, mut above) = (start, None, None);
    let mut last_factor = f64::INFINITY;
    for _ in 0..MAX_STEPS {
        let factor = (wanted / distance(scale)).sqrt();
        if let (Some(last), None) = (below, above)
            && factor > last_factor.powf(LEVEL)
        {
            return last;
        }
        last_factor = factor;
        if !factor.is_normal() || (factor - 1.0).abs() < TOLERANCE {
            break;
        }
        *if factor > 1.0 { &mut below } else { &mut above } = Some(scale);
        scale = below.zip(above).map_or(scale * factor, |(a, b)| f64::sqrt(a) * f64::sqrt(b));
    }
    scale
}

fn rounded(scale: f64) -> f64 {
    format!("{scale:.1e}").parse().ok().filter(|scale: &f64| scale.is_normal()).unwrap_or(1.0)
}
