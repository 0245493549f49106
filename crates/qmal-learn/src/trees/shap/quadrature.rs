//! Gauss-Legendre quadrature from 0 to 1.

use std::f64::consts::PI;

/// Newton's method doubles the digits of a guess that starts with two.
const NEWTON_STEPS: usize = 6;

/// A place `t` at which the integrand is taken, and how much it counts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub(super) t: f64,
    pub(super) weight: f64,
}

/// The `count` points that integrate any polynomial of a degree below `2 count` exactly.
pub(super) fn gauss_legendre(count: usize) -> Vec<Point> {
    let point = |number: usize| {
        let mut root = (PI * (number as f64 + 0.75) / (count as f64 + 0.5)).cos();
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = legendre(count, root);
            root -= value / slope;
        }
        let (_, slope) = legendre(count, root);
        Point { t: (1.0 - root) / 2.0, weight: ((1.0 - root * root) * slope * slope).recip() }
    };
    (0..count).map(point).collect()
}

/// The value and the slope of a Legendre polynomial at `x`, by Bonnet's recursion.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut lower, mut value) = (0.0, 1.0);
    for n in (0..degree).map(|n| n as f64) {
        (lower, value) = (value, ((2.0 * n + 1.0) * x * value - n * lower) / (n + 1.0));
    }
    (value, degree as f64 * (x * value - lower) / (x * x - 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_power_below_twice_the_count_is_exact() {
        for count in [1, 2, 3, 8, 33, 200] {
            let points = gauss_legendre(count);
            for power in 0..2 * count as i32 {
                let sum: f64 = points.iter().map(|point| point.weight * point.t.powi(power)).sum();
                assert!((sum * f64::from(power + 1) - 1.0).abs() < 1e-10, "{count}, {power}");
            }
        }
    }
}
