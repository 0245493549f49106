//! The truncated Newton method for one plane (Galli and Lin, 2022).

use qmal_core::{Context, Error, Features, Result, Row};
use rayon::prelude::*;

use super::Loss;
use crate::svm::StopReason;

/// The vectors, each as long as a row, that one solve holds beside the sums of its pieces.
const VECTORS: usize = 6;
/// For its member, its margins and its term.
const BYTES_PER_ROW: u128 = 56;

const MOST_STEPS: usize = 1000;
const MOST_CONJUGATE_STEPS: usize = 500;
const MOST_HALVINGS: usize = 40;
/// Conjugate gradients stop at this share of their first residual.
const FORCING: f64 = 0.1;
/// A step must bring this share of the decrease that the slope promises.
const SUFFICIENT_DECREASE: f64 = 0.01;
/// The Hessian's diagonal has this share in the preconditioner; alone, it can slow the solver.
const DIAGONAL_SHARE: f64 = 0.01;
/// A sum over rows is cut into pieces by its size alone, so that threads do not change it.
const MOST_PIECES: usize = 8;
const LEAST_PIECE: usize = 1 << 17;

/// Two sides among some rows. A plane is a weight for each column, then the intercept.
pub(crate) struct Problem<'a> {
    features: &'a Features,
    /// Each row that takes part, with its side (1 or -1) and the factor on its loss.
    members: Vec<(usize, f64, f64)>,
}

pub(crate) struct Solution {
    pub(crate) plane: Vec<f64>,
    pub(crate) steps: usize,
    pub(crate) stop: StopReason,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(features: &'a Features, members: Vec<(usize, f64, f64)>) -> Self {
        Self { features, members }
    }

    pub(crate) fn solve<L: Loss>(
        &self,
        start: Option<Vec<f64>>,
        tolerance: f64,
        context: &Context,
    ) -> Result<Solution> {
        let zero = vec![0.0; self.features.ncols() + 1];
        let first = norm(&self.gradient::<L>(&zero, &vec![0.0; self.members.len()]));
        let goal = tolerance * self.smaller_share() * first;
        if !goal.is_finite() {
            let reason = "the features, weights or C are too large for a linear model; scale them";
            return Err(Error::other(reason));
        }
        let mut plane = start.unwrap_or(zero);
        let mut margins = self.margins(&plane);
        for steps in 0..MOST_STEPS {
            context.check_cancelled()?;
            let gradient = self.gradient::<L>(&plane, &margins);
            if norm(&gradient) <= goal {
                return Ok(Solution { plane, steps, stop: StopReason::Converged });
            }
            let direction = self.direction::<L>(&gradient, &margins, context)?;
            if !self.descend::<L>(&mut plane, &mut margins, &direction, dot(&gradient, &direction))
            {
                return Ok(Solution { plane, steps, stop: StopReason::Stalled });
            }
        }
        Ok(Solution { plane, steps: MOST_STEPS, stop: StopReason::StepLimit })
    }

    fn smaller_share(&self) -> f64 {
        let mut sides = [0.0; 2];
        self.members.iter().for_each(|&(_, sign, cost)| sides[usize::from(sign > 0.0)] += cost);
        f64::min(sides[0], sides[1]) / (sides[0] + sides[1])
    }

    fn margins(&self, plane: &[f64]) -> Vec<f64> {
        let members = self.members.par_iter().with_min_len(least_rows(self.features));
        members.map(|&(row, sign, _)| sign * margin(self.features.row(row), plane)).collect()
    }

    /// Overwrites `total` with `start`, plus what `add` adds for each row of `terms` with its factor.
    fn sum(
        &self,
        total: &mut [f64],
        start: &[f64],
        terms: &[(usize, f64)],
        add: impl Fn(Row<'_>, f64, &mut [f64]) + Sync,
    ) {
        let length = terms.len() / pieces(self.features, terms.len()) + 1;
        let (first, others) = terms.split_at(length.min(terms.len()));
        let add_all = |terms: &[(usize, f64)], sum: &mut [f64]| {
            terms.iter().for_each(|&(row, factor)| add(self.features.row(row), factor, sum));
        };
        let piece = |terms: &[(usize, f64)]| {
            let mut sum = vec![0.0; start.len()];
            add_all(terms, &mut sum);
            sum
        };
        total.fill(0.0);
        let mut sums = Vec::new();
        if others.is_empty() {
            add_all(first, total);
        } else {
            let pieces = others.par_chunks(length).map(piece);
            rayon::join(|| add_all(first, total), || pieces.collect_into_vec(&mut sums));
        }
        add_scaled(total, 1.0, start);
        sums.iter().for_each(|sum| add_scaled(total, 1.0, sum));
    }

    /// The rows at which `factor(sign, margin)` is not 0, each with that factor times its cost.
    fn terms(&self, margins: &[f64], factor: impl Fn(f64, f64) -> f64) -> Vec<(usize, f64)> {
        let term = |(&(row, sign, cost), &margin)| (row, cost * factor(sign, margin));
        self.members.iter().zip(margins).map(term).filter(|term| term.1 != 0.0).collect()
    }

    fn gradient<L: Loss>(&self, plane: &[f64], margins: &[f64]) -> Vec<f64> {
        let slopes = self.terms(margins, |sign, margin| sign * L::derivatives(margin).0);
        let mut gradient = vec![0.0; plane.len()];
        self.sum(&mut gradient, plane, &slopes, |row, slope, sum| {
            add_row(sum, row, |value| slope * value);
        });
        gradient
    }

    /// Roughly solves `Hessian direction = -gradient`, by preconditioned conjugate gradients.
    fn direction<L: Loss>(
        &self,
        gradient: &[f64],
        margins: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let curvatures = self.terms(margins, |_, margin| L::derivatives(margin).1);
        let (mut diagonal, mut bent) = (vec![0.0; gradient.len()], vec![1.0; gradient.len()]);
        self.sum(&mut diagonal, &bent, &curvatures, |row, curvature, sum| {
            add_row(sum, row, |value| DIAGONAL_SHARE * curvature * value * value);
        });
        let precondition = |into: &mut [f64], residual: &[f64]| {
            let scaled =
                residual.iter().zip(&diagonal).map(|(residual, diagonal)| residual / diagonal);
            into.iter_mut().zip(scaled).for_each(|(place, value)| *place = value);
        };
        let mut direction = vec![0.0; gradient.len()];
        let mut residual: Vec<_> = gradient.iter().map(|slope| -slope).collect();
        let mut search = vec![0.0; gradient.len()];
        precondition(&mut search, &residual);
        let mut size = dot(&residual, &search);
        let goal = FORCING * FORCING * size;
        for _ in 0..MOST_CONJUGATE_STEPS {
            context.check_cancelled()?;
            self.sum(&mut bent, &search, &curvatures, |row, curvature, sum| {
                let factor = curvature * margin(row, &search);
                add_row(sum, row, |value| factor * value);
            });
            let length = size / dot(&search, &bent);
            if !length.is_finite() {
                break;
            }
            add_scaled(&mut direction, length, &search);
            add_scaled(&mut residual, -length, &bent);
            // The product has been used, so its memory can hold the next search direction.
            let next = &mut bent;
            precondition(next, &residual);
            let next_size = dot(&residual, next);
            if next_size <= goal {
                break;
            }
            add_scaled(next, next_size / size, &search);
            std::mem::swap(&mut search, next);
            size = next_size;
        }
        Ok(direction)
    }

    /// Moves along `direction`, halving the step until the objective falls enough, if it ever does.
    fn descend<L: Loss>(
        &self,
        plane: &mut [f64],
        margins: &mut [f64],
        direction: &[f64],
        slope: f64,
    ) -> bool {
        let changes = self.margins(direction);
        let (along, square) = (dot(plane, direction), dot(direction, direction));
        let loss = |length: f64| -> f64 {
            let rows = self.members.iter().zip(margins.iter().zip(&changes));
            rows.map(|(member, (margin, change))| member.2 * L::value(margin + length * change))
                .sum()
        };
        let before = loss(0.0);
        let is_enough = |&length: &f64| {
            let rise = length * (along + length * square / 2.0) + loss(length) - before;
            rise < SUFFICIENT_DECREASE * length * slope
        };
        let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
        let Some(length) = lengths.take(MOST_HALVINGS).find(is_enough) else { return false };
        add_scaled(plane, length, direction);
        add_scaled(margins, length, &changes);
        true
    }
}

/// `w·row + b`, for a plane that is one longer than the row.
#[inline]
pub(super) fn margin(row: Row<'_>, plane: &[f64]) -> f64 {
    let (weights, intercept) = plane.split_at(plane.len() - 1);
    intercept[0]
        + match row {
            Row::Dense(values) => dot(values, weights),
            Row::Single(_) => {
                let mut values = vec![0.0; weights.len()];
                row.copy_to(&mut values);
                dot(&values, weights)
            }
            Row::Sparse { columns, values } => {
                let term = |(&column, value): (&u32, &f64)| weights[column as usize] * value;
                columns.iter().zip(values).map(term).sum()
            }
        }
}

/// Adds `term` of each value of `row`, and of the intercept's constant 1. `term(0)` is 0.
#[inline]
fn add_row(sum: &mut [f64], row: Row<'_>, term: impl Fn(f64) -> f64) {
    match row {
        Row::Dense(values) => {
            sum.iter_mut().zip(values).for_each(|(sum, &value)| *sum += term(value));
        }
        Row::Single(_) => row.non_zeros().for_each(|(at, value)| sum[at] += term(value)),
        Row::Sparse { columns, values } => {
            columns.iter().zip(values).for_each(|(&at, &value)| sum[at as usize] += term(value));
        }
    }
    sum[sum.len() - 1] += term(1.0);
}

/// The memory that solving a problem on all these rows takes.
pub(super) fn working_bytes(features: &Features) -> u128 {
    let vectors = VECTORS + pieces(features, features.nrows());
    8 * vectors as u128 * features.ncols() as u128 + BYTES_PER_ROW * features.nrows() as u128
}

/// The rows that make a piece of work worth a thread.
fn least_rows(features: &Features) -> usize {
    let per_row = features.stored_count() / features.nrows();
    LEAST_PIECE.max(4 * features.ncols()) / per_row.max(1) + 1
}

/// Into how many pieces a sum over this many `rows` is cut.
fn pieces(features: &Features, rows: usize) -> usize {
    (rows / least_rows(features)).clamp(1, MOST_PIECES)
}

fn norm(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    ndarray::aview1(left).dot(&ndarray::aview1(right))
}

fn add_scaled(sum: &mut [f64], factor: f64, terms: &[f64]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}
