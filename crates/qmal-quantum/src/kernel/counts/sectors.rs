//! A state by its total spin, in which two rows' overlap is a short sum.
//!
//! Sector `t` of `n` qubits has the spin `n/2 - t`. The overlap of two rows is `sum_t z_t g_t`. Here
//! `g_t` is the inner product of their sectors over the number of ones, and depends on the weights
//! alone, while `z_t` is a Hahn polynomial in the size of their small groups' intersection.

use std::sync::Arc;

use qmal_core::{Error, Result};
use qmal_sim::Complex64;
use statrs::function::factorial::ln_factorial;

use super::state::State;
use super::vectorised;

/// The sectors that are computed together, each in its own vector lane.
const LANES: usize = 8;
/// Coefficients are held this much too large, so that the first of a recurrence does not underflow.
const LIFT: f64 = 1e290;
/// The largest logarithm of `qubits choose weight` at which that is enough.
const MAX_LOG_BINOMIAL: f64 = 2500.0;
/// The last sectors are left out while their squared norm is below this.
const NEGLIGIBLE: f64 = 1e-30;

type Lanes = [f64; LANES];

/// The real and imaginary parts at some number of ones, and then at as many zeros.
type Mirrored<T> = [T; 4];

pub(super) struct Sectors {
    qubit_count: usize,
    small: usize,
    small_is_high: bool,
    /// For each run of [`LANES`] sectors, their amplitudes by the number of ones up to half the
    /// qubits. Sector `t` starts at `t` ones, and a run with its first sector.
    runs: Vec<Vec<Mirrored<Lanes>>>,
}

impl Sectors {
    /// Applies the Clebsch-Gordan coefficients, in O(small group^2 x qubits).
    pub(super) fn new(state: &State) -> Result<Self> {
        let State { small, large, small_is_high, .. } = *state;
        let qubit_count = small + large;
        let mut coupling = Coupling::new(small, large);
        if coupling.log_binomial(qubit_count, small) > MAX_LOG_BINOMIAL {
            let reason = format!("a row with {small} of one value is past the range of the counts");
            return Err(Error::TooWide { columns: qubit_count, reason });
        }
        let run = |first: usize| Vec::with_capacity(qubit_count / 2 + 1 - first);
        let mut runs = Vec::from_iter((0..=small).step_by(LANES).map(run));
        let mut amplitudes = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for ones in 0..=qubit_count / 2 {
                    coupling.set_ones(ones);
                    amplitudes.clear();
                    for own in 0..=small.min(ones) {
                        let here = state.amplitude(own, ones - own);
                        let mirrored = match 2 * ones == qubit_count {
                            true => Complex64::ZERO,
                            false => state.amplitude(small - own, large + own - ones),
                        };
                        amplitudes.push([here.re, here.im, mirrored.re, mirrored.im]);
                    }
                    for (first, run) in (0..amplitudes.len()).step_by(LANES).zip(&mut runs) {
                        run.push(coupling.project(first, &amplitudes));
                    }
                }
            },
        );
        let norm = |run: &[Mirrored<Lanes>]| inner_products(run, run).0.iter().sum::<f64>();
        while runs.last().is_some_and(|run| norm(run) < NEGLIGIBLE) {
            runs.pop();
        }
        Ok(Self { qubit_count, small, small_is_high, runs })
    }

    /// The fidelity of two rows for each number of ones that they may share.
    pub(super) fn fidelities(first: &Self, second: &Self) -> Arc<[f64]> {
        let mut products = Vec::new();
        for (first, second) in first.runs.iter().zip(&second.runs) {
            let (re, im) = inner_products(first, second);
            products.extend(re.iter().zip(im).map(|(&re, im)| Complex64::new(re, im)));
        }
        let (fewer, more) = (first.small.min(second.small), first.small.max(second.small));
        products.truncate(fewer + 1);
        let by_intersection = overlaps(first.qubit_count, fewer, more, &products);

        let weight = |row: &Self| match row.small_is_high {
            true => row.small,
            false => row.qubit_count - row.small,
        };
        let (a, b) = (weight(first), weight(second));
        let fidelity = |shared: usize| {
            let intersection = match (first.small_is_high, second.small_is_high) {
                (true, true) => Some(shared),
                (true, false) => Some(a - shared),
                (false, true) => Some(b - shared),
                (false, false) => (first.qubit_count + shared).checked_sub(a + b),
            };
            match intersection.and_then(|size| by_intersection.get(size)) {
                Some(_) if shared == a.max(b) => 1.0,
                Some(overlap) => overlap.norm_sqr().min(1.0),
                // No two rows are like this.
                None => 0.0,
            }
        };
        (0..=a.min(b)).map(fidelity).collect()
    }
}

/// The real and imaginary parts of `g_t` for one run of sectors.
fn inner_products(first: &[Mirrored<Lanes>], second: &[Mirrored<Lanes>]) -> (Lanes, Lanes) {
    vectorised(
        #[inline(always)]
        || {
            let (mut re, mut im) = ([0.0; LANES], [0.0; LANES]);
            for (x, y) in first.iter().zip(second) {
                for t in 0..LANES {
                    re[t] += (x[0][t] * y[0][t] + x[1][t] * y[1][t])
                        + (x[2][t] * y[2][t] + x[3][t] * y[3][t]);
                    im[t] += (x[0][t] * y[1][t] - x[1][t] * y[0][t])
                        + (x[2][t] * y[3][t] - x[3][t] * y[2][t]);
                }
            }
            (re, im)
        },
    )
}

/// `sum_t z_t g_t` for each size of the intersection of two groups among `n` qubits.
fn overlaps(n: usize, fewer: usize, more: usize, products: &[Complex64]) -> Vec<Complex64> {
    let outside = Vec::from_iter((0..=fewer).map(|shared| (fewer - shared) as f64));
    let [mut here, mut before, mut re, mut im] = [1.0, 0.0, 0.0, 0.0].map(|x| vec![x; fewer + 1]);
    let (n, a, b, mut last_ratio) = (n as f64, fewer as f64, more as f64, 0.0);
    vectorised(
        #[inline(always)]
        || {
            for (sector, product) in products.iter().enumerate() {
                for ((re, im), z) in re.iter_mut().zip(&mut im).zip(&here) {
                    *re += product.re * z;
                    *im += product.im * z;
                }
                if sector + 1 == products.len() {
                    break;
                }
                let (t, s) = (sector as f64, 2.0 * sector as f64 - n - 2.0);
                let up = (t - n - 1.0) * (t + b - n) * (a - t) / ((s + 1.0) * (s + 2.0));
                let down = t * (t + a - n - 1.0) * (t - b - 1.0) / (s * (s + 1.0));
                let ratio = nested_ratio(n, a, b, t).sqrt();
                let (forward, back) = (ratio / up, down * last_ratio);
                for ((before, here), outside) in before.iter_mut().zip(&here).zip(&outside) {
                    *before = ((up + down - outside) * here - back * *before) * forward;
                }
                std::mem::swap(&mut here, &mut before);
                last_ratio = ratio;
            }
        },
    );
    re.into_iter().zip(im).map(|(re, im)| Complex64::new(re, im)).collect()
}

/// `(z_{t+1} / z_t)^2` for a set of `a` qubits within one of `b`.
#[inline(always)]
fn nested_ratio(n: f64, a: f64, b: f64, t: f64) -> f64 {
    (a - t) * (n - b - t) / ((b - t) * (n - a - t))
}

/// The Clebsch-Gordan coefficients `q_t(k)` at one number of ones, `k` of them in the small group.
///
/// For each sector they are an eigenvector of the total spin, which is tridiagonal in `k`. Its
/// recurrence is stable only while the coefficients grow. So it runs from both ends, where they have
/// a closed form, to the sector's mean `k`.
struct Coupling {
    small: usize,
    large: usize,
    log_factorials: Vec<f64>,
    /// By `k`: the diagonal, and the link to `k - 1` with its inverse.
    diagonal: Vec<f64>,
    links: Vec<f64>,
    inverse_links: Vec<f64>,
    /// By sector, in whole runs: the eigenvalue, the mean `k`, and the first and last coefficient.
    eigenvalues: Vec<f64>,
    means: Vec<f64>,
    ends: [Vec<f64>; 2],
    /// By sector: the small group's share of the total Z, and the next sector's multiplicity over
    /// this one's.
    shares: Vec<f64>,
    growths: Vec<f64>,
}

impl Coupling {
    fn new(small: usize, large: usize) -> Self {
        let (n, length) = ((small + large) as f64, (small + 2).next_multiple_of(LANES));
        let by_sector =
            |value: &dyn Fn(f64) -> f64| Vec::from_iter((0..length).map(|t| value(t as f64)));
        let casimir = |qubits: f64| qubits / 2.0 * (qubits / 2.0 + 1.0);
        let gap = casimir(small as f64) - casimir(large as f64);
        Self {
            small,
            large,
            log_factorials: (0..=(small + large) as u64).map(ln_factorial).collect(),
            diagonal: vec![0.0; length],
            links: vec![0.0; length],
            inverse_links: vec![0.0; length],
            eigenvalues: by_sector(&|t| t * (n + 1.0 - t)),
            means: vec![0.0; length],
            ends: [vec![0.0; length], vec![0.0; length]],
            shares: by_sector(&|t| 0.5 + gap / (2.0 * casimir(n - 2.0 * t).max(0.5))),
            growths: by_sector(&|t| {
                (n - 2.0 * t - 1.0) * (n - t + 1.0) / ((n - 2.0 * t + 1.0) * (t + 1.0))
            }),
        }
    }

    fn log_binomial(&self, n: usize, k: usize) -> f64 {
        self.log_factorials[n] - self.log_factorials[k] - self.log_factorials[n - k]
    }

    /// `ones` is at most half of the qubits.
    #[inline(always)]
    fn set_ones(&mut self, ones: usize) {
        let (width, last, more) =
            (self.small + self.large, self.small.min(ones), self.small.max(ones));
        let (small, large, total) = (self.small as f64, self.large as f64, ones as f64);
        let (n, a, b) = (width as f64, last as f64, more as f64);
        let by_k =
            self.diagonal[..=last].iter_mut().zip(&mut self.links).zip(&mut self.inverse_links);
        for (k, ((diagonal, link), inverse)) in by_k.enumerate() {
            let k = f64::from(k as i32);
            *diagonal = k * (large - total + k) + (small - k) * (total - k);
            *link = (k * (small - k + 1.0) * (total - k + 1.0) * (large - total + k)).sqrt();
            *inverse = 1.0 / link.max(1.0);
        }
        self.links[last + 1] = 0.0;
        for (mean, share) in self.means.iter_mut().zip(&self.shares) {
            *mean = (small / 2.0 - (n / 2.0 - total) * share).clamp(0.0, a);
        }
        // At k = 0 the smaller of the two sets lies outside the larger, and at the last k within it.
        for (side, (holder, sign)) in [(width - more, -1.0), (more, 1.0)].into_iter().enumerate() {
            let log_share = self.log_binomial(holder, last) - self.log_binomial(width, last);
            let (ends, holder) = (&mut self.ends[side], if side == 0 { n - b } else { b });
            for (t, (end, growth)) in ends[1..=last].iter_mut().zip(&self.growths).enumerate() {
                *end = sign * (growth * nested_ratio(n, a, holder, f64::from(t as i32))).sqrt();
            }
            let mut product = (log_share / 2.0 + LIFT.ln()).exp();
            ends[0] = 1.0;
            for end in &mut ends[..=last] {
                product *= *end;
                *end = product;
            }
        }
    }

    /// `sum_k q_t(k) amplitudes[k]` for the run of sectors from `first`. Those past the last `k` do
    /// not exist, and their ends are still 0, because the ones only rise.
    #[inline(always)]
    fn project(&self, first: usize, amplitudes: &[Mirrored<f64>]) -> Mirrored<Lanes> {
        let lanes = |values: &[f64]| -> Lanes { values.as_chunks().0[first / LANES] };
        let (eigenvalues, means) = (lanes(&self.eigenvalues), lanes(&self.means));
        let existing = &means[..LANES.min(amplitudes.len() - first)];
        let lowest = existing.iter().fold(f64::MAX, |a, &b| a.min(b)) as usize;
        let highest = existing.iter().fold(0.0, |a: f64, &b| a.max(b)) as usize;
        let mut sums = [[0.0; LANES]; 4];

        let mut sweep = Sweep { here: lanes(&self.ends[0]), before: [0.0; LANES], eigenvalues };
        for (k, amplitude) in amplitudes[..highest + 1].iter().enumerate() {
            sweep.add(|t| f64::from(k as i32) <= means[t], amplitude, &mut sums);
            sweep.step(self.diagonal[k], self.links[k], self.inverse_links[k + 1]);
        }
        let mut sweep = Sweep { here: lanes(&self.ends[1]), before: [0.0; LANES], eigenvalues };
        for k in (lowest + 1..amplitudes.len()).rev() {
            sweep.add(|t| f64::from(k as i32) > means[t], &amplitudes[k], &mut sums);
            sweep.step(self.diagonal[k], self.links[k + 1], self.inverse_links[k]);
        }
        for sum in sums.as_flattened_mut() {
            *sum *= LIFT.recip();
        }
        sums
    }
}

/// The recurrence of a run of sectors, in one direction.
struct Sweep {
    here: Lanes,
    before: Lanes,
    eigenvalues: Lanes,
}

impl Sweep {
    /// Ends the lanes that are past their mean, and adds the others' terms.
    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "one loop over the lanes keeps the sums in registers"
    )]
    fn add(
        &mut self,
        goes_on: impl Fn(usize) -> bool,
        amplitude: &Mirrored<f64>,
        sums: &mut Mirrored<Lanes>,
    ) {
        for t in 0..LANES {
            self.here[t] = if goes_on(t) { self.here[t] } else { 0.0 };
        }
        for t in 0..LANES {
            sums[0][t] += self.here[t] * amplitude[0];
            sums[1][t] += self.here[t] * amplitude[1];
            sums[2][t] += self.here[t] * amplitude[2];
            sums[3][t] += self.here[t] * amplitude[3];
        }
    }

    #[inline(always)]
    fn step(&mut self, diagonal: f64, back: f64, inverse_forward: f64) {
        let back = back * inverse_forward;
        for t in 0..LANES {
            let factor = (diagonal - self.eigenvalues[t]) * inverse_forward;
            let next = factor * self.here[t] - back * self.before[t];
            (self.before[t], self.here[t]) = (self.here[t], next);
        }
    }
}
