//! Gaussian mixtures on a line, fitted by expectation maximisation.

use std::f64::consts::TAU;
use std::ops::Range;

use qmal_core::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Points;

/// A responsibility below `exp` of this is lost in the rounding of their sum.
const NEGLIGIBLE_LOG: f64 = -40.0;

/// The parameters of a Gaussian mixture whose number of components is chosen by the Bayesian
/// information criterion, `-2 log likelihood + (3k - 1) ln n`.
///
/// Each size starts from the last one's groups, with the cut added that lowers the squared error
/// most. An iteration costs O(distinct values x components).
///
/// ```
/// use qmal_learn::clustering::{GaussianMixture, Points};
///
/// let points = Points::counted([(0.9, 5), (1.0, 9), (1.1, 5), (7.0, 20)])?;
/// let mixture = GaussianMixture { max_components: 2, ..Default::default() }.fit(&points)?;
/// assert_eq!([0.9, 1.1, 7.0].map(|value| mixture.label(value)), [0, 0, 1]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GaussianMixture {
    /// The fewest components to try, if there are as many distinct values; 1 by default.
    pub min_components: usize,
    /// The most components to try; 11 by default.
    pub max_components: usize,
    /// The most iterations for one size; 250 by default.
    pub max_iterations: usize,
    /// Iteration stops when the log-likelihood per point moves by less; 0.001 by default.
    pub tolerance: f64,
    /// The share of the points' own variance that is added to each component's; 1e-6 by default.
    /// Being a share, it gives the same clusters at every scale.
    pub variance_floor: f64,
}

impl Default for GaussianMixture {
    fn default() -> Self {
        Self {
            min_components: 1,
            max_components: 11,
            max_iterations: 250,
            tolerance: 1e-3,
            variance_floor: 1e-6,
        }
    }
}

/// One component of a [`Mixture`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaussian {
    /// Its share of the points.
    pub weight: f64,
    /// Its centre.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
}

/// A fitted [`GaussianMixture`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mixture {
    /// The components.
    pub components: Vec<Gaussian>,
    /// The natural logarithm of the likelihood, summed over the points.
    pub log_likelihood: f64,
    /// The Bayesian information criterion; lower is better.
    pub bic: f64,
    /// The number of iterations made.
    pub iterations: usize,
    /// Whether the tolerance, rather than the limit, ended them.
    pub converged: bool,
    densities: Vec<LogDensity>,
}

impl Mixture {
    /// The component most likely to have produced `value`.
    pub fn label(&self, value: f64) -> usize {
        let likelier =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        let logs = self.densities.iter().map(|density| density.at(value));
        logs.enumerate().fold((0, f64::NEG_INFINITY), likelier).0
    }
}

impl GaussianMixture {
    /// Fails if a parameter is outside its range.
    pub fn check(&self) -> Result<()> {
        ensure::at_least("min_components", self.min_components, 1)?;
        ensure::at_least("max_components", self.max_components, self.min_components)?;
        ensure::non_negative("the mixture's tolerance", self.tolerance)?;
        ensure::positive("variance_floor", self.variance_floor)
    }

    /// The mixture with the lowest criterion among the sizes allowed.
    pub fn fit(&self, points: &Points) -> Result<Mixture> {
        self.check()?;
        let floor = self.floor(points);
        let describe = |group: &Range<usize>| Gaussian {
            weight: points.count_in(group.clone()) as f64 / points.count() as f64,
            mean: points.mean_in(group.clone()),
            variance: points.variance_in(group.clone()) + floor,
        };
        let fit = |groups: &[_]| self.iterate(points, groups.iter().map(describe).collect(), floor);

        let mut groups = vec![points.all()];
        while groups.len() < self.min_components && cut_one(points, &mut groups) {}
        let mut best = fit(&groups);
        while groups.len() < self.max_components && cut_one(points, &mut groups) {
            let larger = fit(&groups);
            if larger.bic < best.bic {
                best = larger;
            }
        }
        Ok(best)
    }

    /// The mixture that iteration reaches from these components, whatever their number.
    pub fn fit_from(&self, points: &Points, start: &[Gaussian]) -> Result<Mixture> {
        self.check()?;
        ensure::at_least("the number of components", start.len(), 1)?;
        for component in start {
            ensure::positive("a component's weight", component.weight)?;
            ensure::non_negative("the size of a component's mean", component.mean.abs())?;
            ensure::positive("a component's variance", component.variance)?;
        }
        Ok(self.iterate(points, start.to_vec(), self.floor(points)))
    }

    fn floor(&self, points: &Points) -> f64 {
        (self.variance_floor * points.variance()).max(f64::MIN_POSITIVE)
    }

    fn iterate(&self, points: &Points, mut components: Vec<Gaussian>, floor: f64) -> Mixture {
        let count = points.count() as f64;
        let mut moments = vec![Moments::default(); components.len()];
        let mut log_likelihood = expect(points, &components, &mut moments);
        let (mut previous, mut iterations, mut converged) = (f64::NEG_INFINITY, 0, false);
        while iterations < self.max_iterations && !converged {
            for (component, moments) in components.iter_mut().zip(&moments) {
                let mass = moments.mass + 10.0 * f64::EPSILON;
                let shift = moments.first / mass;
                component.weight = mass / count;
                component.mean += shift;
                component.variance = (moments.second / mass - shift * shift).max(0.0) + floor;
            }
            iterations += 1;
            converged = (log_likelihood - previous).abs() / count < self.tolerance;
            previous = log_likelihood;
            log_likelihood = expect(points, &components, &mut moments);
        }
        let bic = -2.0 * log_likelihood + (3 * components.len() - 1) as f64 * count.ln();
        let densities = components.iter().map(LogDensity::of).collect();
        Mixture { components, log_likelihood, bic, iterations, converged, densities }
    }
}

/// The logarithm of a component's weighted density, as a parabola.
#[derive(Clone, Copy, Debug, PartialEq)]
struct LogDensity {
    peak: f64,
    mean: f64,
    curvature: f64,
}

impl LogDensity {
    fn of(&Gaussian { weight, mean, variance }: &Gaussian) -> Self {
        Self { peak: (weight / (TAU * variance).sqrt()).ln(), mean, curvature: 0.5 / variance }
    }

    fn at(&self, value: f64) -> f64 {
        self.peak - self.curvature * (value - self.mean).powi(2)
    }
}

/// A component's share of the points, taken about its current mean so that little cancels.
#[derive(Clone, Copy, Default)]
struct Moments {
    mass: f64,
    first: f64,
    second: f64,
}

/// Shares each point among the components, and returns the log-likelihood.
fn expect(points: &Points, components: &[Gaussian], moments: &mut [Moments]) -> f64 {
    let mut terms: Vec<_> = components.iter().map(|each| (LogDensity::of(each), 0.0)).collect();
    moments.fill(Moments::default());
    let mut log_likelihood = 0.0;
    for (value, copies) in points.weighted(points.all()) {
        let (mut highest, mut total) = (f64::NEG_INFINITY, 0.0);
        for (density, term) in &mut terms {
            *term = density.at(value);
            highest = highest.max(*term);
        }
        for (_, term) in &mut terms {
            *term = match *term - highest {
                0.0 => 1.0,
                ..NEGLIGIBLE_LOG => 0.0,
                log => log.exp(),
            };
            total += *term;
        }
        log_likelihood += copies * (highest + total.ln());
        let scale = copies / total;
        for (moments, (density, term)) in moments.iter_mut().zip(&terms) {
            let (mass, distance) = (scale * term, value - density.mean);
            moments.mass += mass;
            moments.first += mass * distance;
            moments.second += mass * distance * distance;
        }
    }
    log_likelihood
}

/// Cuts one group where that lowers the squared error most, unless each is a single value.
fn cut_one(points: &Points, groups: &mut Vec<Range<usize>>) -> bool {
    let gain = |group: &Range<usize>, cut: usize| {
        let [left, right] = [group.start..cut, cut..group.end]
            .map(|side| (points.count_in(side.clone()) as f64, points.mean_in(side)));
        left.0 * right.0 / (left.0 + right.0) * (left.1 - right.1).powi(2)
    };
    let cuts = groups.iter().enumerate().flat_map(|(at, group)| {
        (group.start + 1..group.end).map(move |cut| (gain(group, cut), at, cut))
    });
    let Some((_, at, cut)) = cuts.max_by(|left, right| left.0.total_cmp(&right.0)) else {
        return false;
    };
    groups.insert(at + 1, cut..groups[at].end);
    groups[at].end = cut;
    true
}
