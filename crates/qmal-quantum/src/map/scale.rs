//! Scales that suit the map and the rows.
//!
//! The *distance* at a scale is the mean, over pairs of rows, of the squared differences of their
//! angles, summed over all terms and repetitions. While no angle differs much, the kernel is near
//! `exp(-distance)`. So the distance plays the part of an RBF kernel's `gamma |x - y|^2`, and it
//! follows the width, the entanglement, `phi` and the spread of the features.

use qmal_core::Features;
use qmal_learn::svm::KERNEL_CANDIDATES;

use crate::FeatureMap;
use crate::map::Encoding;

/// The grid's first distance, and the ratio of one to the next. Below it the kernel is all but
/// linear, and past its end all but the identity.
const GRID: (f64, f64) = (0.375, 2.0);
/// The distance of a fit that is not tuned.
const USUAL_DISTANCE: f64 = 2.0;
/// The most rows on which the distance is measured.
const SAMPLE: usize = 256;
/// Searches end when the distance is within about twice this share of the one wanted.
const TOLERANCE: f64 = 0.01;
const MAX_STEPS: usize = 40;

/// The scale of a fit that is not tuned.
pub(crate) fn usual(map: &FeatureMap, rows: &Features) -> f64 {
    at_distance(USUAL_DISTANCE, map, rows)
}

/// The scales among which tuning chooses, ascending.
pub(crate) fn grid(map: &FeatureMap, rows: &Features) -> Vec<f64> {
    let distance = |step| GRID.0 * GRID.1.powi(step as i32);
    (0..KERNEL_CANDIDATES).map(|step| at_distance(distance(step), map, rows)).collect()
}

/// A scale of two significant digits near the given distance; 1 if the rows do not vary, or the
/// map is one that the kernel will refuse.
pub(crate) fn at_distance(wanted: f64, map: &FeatureMap, rows: &Features) -> f64 {
    let Ok(mut encoding) = Encoding::new(map, rows.ncols(), 1.0) else {
        return 1.0;
    };
    let largest = rows.stored_values().iter().fold(0.0, |largest, value| value.abs().max(largest));
    // The search starts where the angles are about linear in the scale. Its first step assumes
    // that they are; once it has passed the answer, it bisects.
    let (mut scale, mut below, mut above) = (1e-3 / largest, None, None);
    for _ in 0..MAX_STEPS {
        encoding.scale = scale;
        let factor = (wanted / distance(&encoding, rows)).sqrt();
        if !factor.is_normal() || (factor - 1.0).abs() < TOLERANCE {
            break;
        }
        *if factor > 1.0 { &mut below } else { &mut above } = Some(scale);
        scale = below.zip(above).map_or(scale * factor, |(a, b)| f64::sqrt(a) * f64::sqrt(b));
    }
    let rounded = format!("{scale:.1e}").parse().ok();
    rounded.filter(|scale: &f64| scale.is_normal()).unwrap_or(1.0)
}

/// The mean squared difference of two draws is twice their variance.
fn distance(encoding: &Encoding<'_>, rows: &Features) -> f64 {
    let count = rows.nrows().min(SAMPLE);
    let (mut means, mut squares) = (vec![0.0; encoding.terms.len()], 0.0);
    for seen in 0..count {
        let share = ((seen + 1) as f64).recip();
        let row = rows.row(seen * rows.nrows() / count);
        for (mean, angle) in means.iter_mut().zip(encoding.angles(row)) {
            let gap = angle - *mean;
            *mean += gap * share;
            squares += gap * (angle - *mean);
        }
    }
    2.0 * encoding.map.repetitions as f64 * squares / count as f64
}
