//! A rising curve from a model's scores to probabilities.

use ndarray::{Array2, ArrayView1, ArrayViewMut1};
use qmal_core::{
    Classes, Classifier, Context, Dataset, Labels, Model, Predictions, Result, SparseMatrix, ensure,
};
use qmal_learn::linear::Logistic;

const KNOTS: usize = 12;
/// Knots lie further apart than this share of the largest one's size.
const LEAST_GAP: f64 = 0.005;
/// A score of 0 counts as this.
const LEAST_SCORE: f64 = 1e-12;
/// The standard deviations of the priors, in log-odds: on the curve's height and on its whole rise,
/// on how far one step departs from an even rise, and on a predicted class's offset.
const FREE: f64 = 10.0;
const STEP: f64 = 1.0;
const OFFSET: f64 = 0.5;

/// Log-odds as a piecewise straight function of a row's margin, flat past its ends.
///
/// For two classes the margin is `ln(malware's score / goodware's)`, and the odds are of malware. For
/// more it is `ln(the label's score / the best other)`, and the odds are that the label is right.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Curve {
    /// Ascending.
    pub(super) margins: Vec<f64>,
    pub(super) log_odds: Vec<f64>,
    /// For more than two classes, what each predicted class adds to the log-odds.
    pub(super) offsets: Vec<f64>,
}

/// What the curve reads of a prediction.
#[derive(Clone, Copy)]
struct Reading {
    /// The class whose odds the curve gives.
    class: usize,
    margin: f64,
}

impl Reading {
    fn of(said: &Predictions, row: usize) -> Self {
        let all = said.scores();
        let scores = all.row(row);
        let best_but = |class: Option<usize>| {
            let others = (0..scores.len()).filter(|&other| Some(other) != class);
            others.max_by(|&left, &right| scores[left].total_cmp(&scores[right])).unwrap_or(0)
        };
        let class = match scores.len() {
            2 => 1,
            _ => said.labels()[row].unwrap_or_else(|| best_but(None)),
        };
        let floored = |class: usize| scores[class].max(LEAST_SCORE);
        Self { class, margin: (floored(class) / floored(best_but(Some(class)))).ln() }
    }
}

impl Curve {
    /// Fits the log-odds at each knot by penalised logistic regression. With few rows they rise
    /// evenly, much as in Platt's method, and with many they can take any rising shape.
    pub(super) fn fit(said: &Predictions, truth: &[usize], context: &Context) -> Result<Self> {
        let readings = Vec::from_iter((0..truth.len()).map(|row| Reading::of(said, row)));
        let is_wrong = |row: usize| said.labels()[row] != Some(truth[row]);
        let margins = knots(readings.iter().zip(0..).map(|(it, row)| (it.margin, is_wrong(row))));
        let classes = Some(said.scores().ncols()).filter(|&classes| classes > 2).unwrap_or(0);

        // A hit and a miss, shared out among the knots, keep every probability from 0 and 1.
        let knots = Vec::from_iter((0..margins.len()).map(|knot| (knot as f64, None)));
        let real = readings.iter().zip(truth).map(|(it, &truth)| {
            let point = (position(&margins, it.margin), (classes > 0).then_some(it.class));
            (point, it.class == truth, 1.0)
        });
        let weight = 1.0 / knots.len() as f64;
        let imagined = knots.iter().flat_map(|&knot| [true, false].map(|hit| (knot, hit, weight)));
        let cases = Vec::from_iter(real.chain(imagined));
        let hits = cases.iter().map(|&(_, is_hit, _)| Some(usize::from(is_hit)));
        let hits = Labels::new(Classes::new(["miss", "hit"]), Vec::from_iter(hits))?;
        let probes = knots.iter().copied().chain((0..classes).map(|class| (0.0, Some(class))));

        // A step that falls is made flat, and the rest are fitted again.
        let mut steps = Vec::from_iter(0..knots.len() - 1);
        loop {
            let data = Dataset::new(design(cases.iter().map(|case| case.0), &steps, classes)?)
                .with_labels(hits.clone())?
                .with_weights(cases.iter().map(|case| case.2))?;
            let model = Logistic { tolerance: 1e-6, ..Logistic::default() }.fit(&data, context)?;
            let found = model.predict(&design(probes.clone(), &steps, classes)?.into(), context)?;
            let at = |probe| Reading::of(&found, probe).margin;
            let before = steps.len();
            steps.retain(|&step| at(step + 1) >= at(step));
            if steps.len() == before {
                let offsets = (0..classes).map(|class| at(knots.len() + class) - at(0)).collect();
                return Ok(Self { log_odds: (0..knots.len()).map(at).collect(), margins, offsets });
            }
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure::at_least("the number of a curve's margins", self.margins.len(), 1)?;
        ensure::length("log-odds, one for each margin", self.margins.len(), self.log_odds.len())?;
        let rises = self.margins.is_sorted_by(|left, right| left < right);
        ensure::well_formed("calibration", rises, "its margins do not rise")
    }

    /// Writes a row's probability of each class, after adding `shift` to its log-odds.
    pub(super) fn apply(&self, said: &Predictions, row: usize, shift: f64, to: &mut Array2<f64>) {
        let Reading { class, margin } = Reading::of(said, row);
        let position = position(&self.margins, margin);
        let [below, above] =
            [position.floor(), position.ceil()].map(|at| self.log_odds[at as usize]);
        let offset = self.offsets.get(class).unwrap_or(&0.0);
        let log_odds = below + position.fract() * (above - below) + offset + shift;
        share_out(class, 1.0 / (1.0 + (-log_odds).exp()), said.scores().row(row), to.row_mut(row));
    }
}

/// Gives `class` its `probability`, and the others the rest in proportion to their scores.
fn share_out(
    class: usize,
    probability: f64,
    scores: ArrayView1<'_, f64>,
    mut to: ArrayViewMut1<'_, f64>,
) {
    to.zip_mut_with(&scores, |to, score| *to = score.max(LEAST_SCORE));
    to[class] = 0.0;
    to *= (1.0 - probability) / to.sum();
    to[class] = probability;
}

/// Quantiles of the margins, in which the errors weigh as much as all the rows: the curve changes
/// where they are.
fn knots(margins: impl Iterator<Item = (f64, bool)>) -> Vec<f64> {
    const TAIL: f64 = 0.005;
    let mut margins = Vec::from_iter(margins);
    margins.sort_by(|left, right| left.0.total_cmp(&right.0));
    let errors = margins.iter().filter(|&&(_, is_wrong)| is_wrong).count().max(KNOTS);
    let (of_error, mut total) = (margins.len() as f64 / errors as f64, 0.0);
    let running = Vec::from_iter(margins.iter().map(|&(_, is_wrong)| {
        total += if is_wrong { 1.0 + of_error } else { 1.0 };
        total
    }));
    let mut knots = Vec::from_iter((0..KNOTS).map(|knot| {
        let share = TAIL + (1.0 - 2.0 * TAIL) * knot as f64 / (KNOTS - 1) as f64;
        margins[running.partition_point(|&weight| weight < share * total)].0
    }));
    // An SVM puts many rows exactly on its margin. Only the solver's tolerance orders them, and it
    // does so differently in each fit.
    let gap = LEAST_GAP * knots[0].abs().max(knots[KNOTS - 1].abs());
    knots.dedup_by(|next, kept| *next - *kept <= gap);
    knots
}

/// Where a margin lies among the knots, from 0 at the first to their count less 1 at the last.
fn position(knots: &[f64], margin: f64) -> f64 {
    let below = knots.partition_point(|&knot| knot <= margin).saturating_sub(1);
    let along = knots.get(below + 1).map(|above| (margin - knots[below]) / (above - knots[below]));
    below as f64 + along.filter(|along| (0.0..=1.0).contains(along)).unwrap_or(0.0)
}

/// The regression's rows, for positions among the knots with any predicted class. A column's scale
/// is the standard deviation of the prior on its weight.
fn design(
    points: impl Iterator<Item = (f64, Option<usize>)>,
    steps: &[usize],
    classes: usize,
) -> Result<SparseMatrix> {
    let mut rows = SparseMatrix::new(2 + steps.len() + classes);
    for (position, class) in points {
        let climbed = steps.iter().map(|&step| (position - step as f64).clamp(0.0, 1.0) - 0.5);
        let rise = climbed.clone().sum::<f64>() / steps.len().max(1) as f64;
        let values = [FREE, FREE * rise].into_iter().chain(climbed.map(|part| STEP * part));
        rows.push_row(values.enumerate().chain(class.map(|at| (2 + steps.len() + at, OFFSET))))?;
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::knots;

    #[test]
    fn margins_that_only_a_tolerance_sets_apart_share_a_knot() {
        let pile = |row: u32| if row < 500 { -1.0 } else { 1.0 };
        let found = knots((0..1000).map(|row| (pile(row) + 1e-6 * f64::from(row), row % 10 == 3)));
        assert_eq!(found.len(), 2);
        assert_eq!(knots((0..1000).map(|row| (1e-6 * f64::from(row), false))).len(), 12);
    }
}
