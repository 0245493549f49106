//! The boosting loop.

use qmal_core::{Context, MemoryBudget, Result, Seed};
use rayon::prelude::*;

use super::adaptive::Adapted;
use super::odds::{Loss, add_to_margins, intercepts, starting_odds};
use super::shortlist::Shortlist;
use super::{BoostedTrees, BoostedTreesModel, sample, shortlist};
use crate::trees::ensemble::Ensemble;
use crate::trees::grow::{Binned, Grower, Grown, Newton, Plan, Rule, Splits, Table, gain_of_noise};
use crate::trees::tree::Tree;

/// XGBoost's least gain of a split.
const MIN_GAIN: f64 = 1e-6;
/// A refit grows one round in this many afresh.
const RENEWAL_PERIOD: usize = 4;
/// The most that a leaf moves a margin, which matters when its Hessian is near 0.
pub(super) const LARGEST_STEP: f64 = 100.0;
/// Past this many levels, a split of a shallow tree must gain this many times what one on noise does
/// on average. The best of all cuts of a hundred columns of noise seldom does.
const FREE_LEVELS: usize = 3;
const SIGNIFICANCE: f64 = 20.0;
/// Columns are screened on this many times the rows that a tree draws.
const SCREENED_ROWS: usize = 2;

/// Fits all rounds, taking most splits from `previous` if there is one.
pub(super) fn boost(
    adapted: &Adapted,
    binned: &Binned,
    previous: Option<&BoostedTreesModel>,
    context: &Context,
) -> Result<BoostedTreesModel> {
    let parameters = &adapted.settings;
    let intercepts = intercepts(binned, parameters.start_from_prior);
    let (rounds, outputs) = (parameters.round_count(), intercepts.len());
    let mut odds = starting_odds(&intercepts, binned.nrows(), context)?;
    let context = &context.holding(binned.nrows() * size_of_val(intercepts.as_slice()));
    let ensemble =
        Ensemble::new(intercepts, binned.width, rounds.saturating_mul(outputs), context)?;
    let refits = previous.map_or(0, |previous| previous.refits.wrapping_add(1));
    let mut model = BoostedTreesModel::new(ensemble, parameters.depth(), refits);
    let guide = |place: usize| {
        let is_renewed = place / outputs % RENEWAL_PERIOD == refits % RENEWAL_PERIOD;
        previous?.ensemble.trees.get(place).filter(|tree| !is_renewed && tree.leaf_count() > 1)
    };

    let task = context.task("boosting", rounds);
    let (mut loss, mut held) = (Loss::new(binned), 0);
    let mut shortlist = Shortlist::new(binned).filter(|_| parameters.adaptive.columns);
    let period = if shortlist.is_some() { shortlist::PERIOD } else { rounds };
    for first in (0..rounds).step_by(period) {
        let rounds = first..rounds.min(first + period);
        let listed = shortlist.as_mut().map(|shortlist| {
            loss.move_to(&odds);
            let size =
                SCREENED_ROWS * sample_size(parameters, binned.nrows(), shortlist.longest, outputs);
            let seed = context.seed().child("shortlist").nth(first);
            let promises = shortlist.promises(&loss, &odds, size, parameters.lambda, seed);
            let mut listed = shortlist.choose(&model.ensemble.gains, &promises);
            let guides = (rounds.start * outputs..rounds.end * outputs).filter_map(guide);
            guides.flat_map(Tree::features).for_each(|feature| listed[feature] = true);
            listed
        });
        let table = Table::new(binned, listed.as_deref(), context)?;
        let booster = Booster::new(adapted, binned, &table, listed.is_some(), outputs, context)?;
        for round in rounds {
            loss.move_to(&odds);
            let step = |(output, odds): (usize, &mut Vec<f64>)| {
                let place = round * outputs + output;
                booster.step(&loss, output, odds, booster.seed.nth(place), guide(place))
            };
            let trees: Vec<_> = odds.par_iter_mut().enumerate().map(step).collect::<Result<_>>()?;
            held += trees.iter().map(|(tree, _)| tree.bytes() as u128).sum::<u128>();
            booster.room.require(format_args!("a model of {} rounds", round + 1), held)?;
            trees.into_iter().for_each(|(tree, rules)| model.push(tree, &rules));
            task.advance(1)?;
        }
    }
    Ok(model)
}

/// The rows among which each of a round's `trees` looks for splits, if a row falls in so many `cells`.
fn sample_size(parameters: &BoostedTrees, rows: usize, cells: usize, trees: usize) -> usize {
    match parameters.row_share {
        Some(share) => (share * rows as f64).ceil() as usize,
        None => sample::usual_size(rows, cells, trees),
    }
}

/// Grows the trees of some rounds on one table.
struct Booster<'a> {
    parameters: &'a BoostedTrees,
    grower: Grower<'a>,
    /// What the budget leaves for the model.
    room: MemoryBudget,
    seed: Seed,
    sample_size: usize,
    is_shallow: bool,
    largest_step: f64,
}

impl<'a> Booster<'a> {
    fn new(
        &Adapted { settings: ref parameters, is_shallow }: &'a Adapted,
        binned: &Binned,
        table: &'a Table<'a>,
        is_shortlist: bool,
        outputs: usize,
        context: &'a Context,
    ) -> Result<Self> {
        let share = if is_shortlist { 1.0 } else { parameters.column_share };
        let tried = ((share * table.width() as f64).ceil() as usize).max(parameters.min_columns);
        // Summing a few of many columns for each node costs less than passing all of them down.
        let tries_few = !is_shallow && share <= 0.25 && shortlist::longest(binned).is_some();
        let plan = Plan {
            max_depth: parameters.depth(),
            min_cover: parameters.min_child_weight,
            min_gain: Some(MIN_GAIN),
            columns_per_split: tried,
            random_cuts: false,
            inherits_dense: !tries_few,
            concurrent_trees: outputs,
        };
        let room = plan.room_for_trees(table, 2, context)?;
        let sample_size = sample_size(parameters, binned.nrows(), table.cells_per_row(), outputs);
        Ok(Self {
            parameters,
            grower: Grower::new(table, plan, context),
            room,
            seed: context.seed_if(tried < table.width() || sample_size < binned.nrows()),
            sample_size,
            is_shallow,
            largest_step: if outputs > 1 { parameters.largest_softmax_step } else { LARGEST_STEP },
        })
    }

    /// Grows one output's tree, and moves its `odds` by the leaves.
    fn step(
        &self,
        loss: &Loss<'_>,
        output: usize,
        odds: &mut [f64],
        seed: Seed,
        guide: Option<&Tree>,
    ) -> Result<(Tree, Vec<Rule>)> {
        let &BoostedTrees { learning_rate, lambda, gamma, .. } = self.parameters;
        let mut pairs = loss.gradients(output, odds);
        let mut sketch = None;
        if guide.is_none() && self.sample_size < pairs.len() {
            let (drawn, originals) =
                sample::draw(&mut pairs, self.sample_size, loss.rounding, seed.child("rows"));
            sketch = Some(self.grow(&pairs, &mut drawn.clone(), seed, None)?.finish(|_| []));
            drawn.into_iter().zip(originals).for_each(|(row, pair)| pairs[row as usize] = pair);
        }
        let mut rows: Vec<_> = (0..odds.len() as u32).collect();
        let mut grown = self.grow(&pairs, &mut rows, seed, guide.or(sketch.as_ref()))?;
        grown.prune(gamma);
        let tree = grown.finish(|leaf| {
            let [g, h] = leaf.total;
            let value =
                (-learning_rate * g / (h + lambda)).clamp(-self.largest_step, self.largest_step);
            add_to_margins(odds, &rows[leaf.rows.clone()], value);
            [(output, value)]
        });
        Ok((tree, grown.rules()))
    }

    fn grow(
        &self,
        pairs: &[[f64; 2]],
        rows: &mut [u32],
        seed: Seed,
        guide: Option<&Tree>,
    ) -> Result<Grown<[f64; 2]>> {
        let splits = match guide {
            Some(guide) => Splits::Guided(guide),
            None if self.is_shallow => {
                let noise = gain_of_noise(rows.iter().map(|&row| pairs[row as usize]));
                Splits::Significant { levels: FREE_LEVELS, gain: SIGNIFICANCE * noise }
            }
            None => Splits::Best,
        };
        let criterion = Newton { pairs, lambda: self.parameters.lambda, is_gini: false };
        self.grower.grow(&criterion, rows, seed, splits)
    }
}
