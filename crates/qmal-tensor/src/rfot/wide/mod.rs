//! Groves of wide tensors: the [default method](super::Method::Wide).
//!
//! A grove first grows randomised trees on the labelled rows, which tell it the columns worth
//! cutting. Its tensors are decomposed on a pool of rows, labelled or not, and one regression turns
//! all their loadings into votes. The loadings change smoothly from row to row, which suits few
//! labels; the trees resolve the fine detail that only many labels can show. Both vote.

mod cuts;
mod explanation;
mod kernel;
mod placing;
mod representatives;
mod ridge;
mod tensor;

use ndarray::{Array2, Axis, concatenate, s};
use qmal_core::{Classifier, Context, Dataset, Error, Features, Model, Result, ensure};
use qmal_learn::trees::{RandomForest, RandomForestModel};
use rand::RngExt;
use rayon::prelude::*;

pub(crate) use self::cuts::Cut;
use self::cuts::{Cutter, MOST_COLUMNS, POOL_ROWS, sample};
pub(super) use self::placing::wants_columns;
use self::placing::{cells, cells_in_all};
use self::ridge::Ridge;
pub(crate) use self::tensor::WideTensor;
use super::columns::Columns;
use super::labelled::LabelledRows;
use super::{Part, Rfot};
use crate::cp::gram::product;

/// The most modes of a wide tensor, the sample mode included.
pub const MAX_WIDE_ORDER: usize = 64;
/// About so many labelled rows, at most, grow one grove's trees and fit its regression.
const TREE_ROWS: usize = 20_000;
const REGRESSION_ROWS: usize = 3_000;
/// Random cuts make the better trees while labels are too few to place a cut exactly.
const MOST_LABELS_FOR_RANDOM_CUTS: usize = 3_000;
const TREES_PER_TENSOR: usize = 2;
/// With this many labelled rows, the tensors have half the votes that they have with few.
const LABELS_THAT_HALVE_THE_TENSORS: f64 = 5_000.0;

/// Tensors and trees, whose votes on a row sum to the grove's share of the forest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WideGrove {
    pub(crate) tensors: Vec<WideTensor>,
    /// The votes that every row starts with.
    pub(crate) intercepts: Vec<f64>,
    pub(crate) trees: RandomForestModel,
    /// The votes that the trees share out.
    pub(crate) tree_weight: f64,
}

impl WideGrove {
    /// A grove of `count` tensors, and its trees.
    pub(super) fn fit(
        rfot: &Rfot,
        count: usize,
        known: &LabelledRows,
        data: &Dataset,
        context: &Context,
    ) -> Result<Self> {
        let context = &context.clone().with_observer(());
        let drawn = |size, name| known.sample(size, context.seed().child(name));
        let forest = RandomForest { trees: count * TREES_PER_TENSOR, ..RandomForest::default() };
        let tree_rows = drawn(TREE_ROWS, "tree rows").of(data)?;
        let trees = if tree_rows.nrows() > MOST_LABELS_FOR_RANDOM_CUTS {
            forest.fit(&tree_rows, context)?
        } else {
            forest.fit_extra_trees(&tree_rows, context)?
        };

        let pool = sample(data.features(), POOL_ROWS, &mut context.seed().child("pool").rng());
        let pool = Columns::new(pool, context)?;
        let (share, intercepts) = (count as f64 / rfot.tensors as f64, vec![0.0; known.classes]);
        let Some(cutter) = Cutter::new(&pool, &trees.importances(), context)? else {
            return Ok(Self { tensors: Vec::new(), intercepts, trees, tree_weight: share });
        };
        let regressed = drawn(REGRESSION_ROWS, "regression rows");
        let labelled = Columns::new(regressed.of(data)?.features().clone(), context)?;
        let decompose = |number| {
            Decomposed::new(rfot, &cutter, &pool, &labelled, &context.child("tensors").nth(number))
        };
        let decomposed = (0..count).into_par_iter().map(decompose).collect::<Result<Vec<_>>>()?;
        let ridge = Ridge::fit(Decomposed::joined(&decomposed)?, &regressed)?;

        let tree_weight = share * tree_share(known.rows.len());
        let (mut tensors, mut first) = (Vec::new(), 0);
        for Decomposed { tensor, whitening, .. } in decomposed {
            let own = ridge.weights.slice(s![first..first + whitening.ncols(), ..]);
            first += own.nrows();
            let weights = product(own.t(), whitening.t())? * (share - tree_weight);
            tensors.push(WideTensor { weights: weights.mapv(|weight| weight as f32), ..tensor });
        }
        let intercepts = (ridge.intercepts * (share - tree_weight)).to_vec();
        Ok(Self { tensors, intercepts, trees, tree_weight })
    }

    /// Refuses groves of `count` tensors whose working matrices would pass the budget.
    pub(super) fn check_budget(
        rfot: &Rfot,
        count: usize,
        data: &Dataset,
        context: &Context,
    ) -> Result<()> {
        let is_control = rfot.without == Some(Part::Decomposition);
        let inputs = count * *if is_control { rfot.order.end() } else { rfot.rank.end() };
        let labelled = data.labelled_rows().len().min(2 * REGRESSION_ROWS);
        let regression = 4 * labelled * (inputs + data.classes().count());
        let ranks = data.ncols().min(MOST_COLUMNS) * data.nrows().min(POOL_ROWS);
        let at_once = rayon::current_num_threads().min(rfot.grove_count());
        let bytes = regression.max(ranks) as u128 * (size_of::<f64>() * at_once) as u128;
        Ok(context.budget().require("the loadings of a grove's tensors", bytes)?)
    }

    /// Adds the votes on each row to `votes`, which holds them one row after another. The `table` is
    /// the same rows by columns, where [that is wanted](wants_columns).
    pub(super) fn add_votes(
        &self,
        features: &Features,
        table: Option<&Columns>,
        votes: &mut [f64],
        context: &Context,
    ) -> Result<()> {
        let of_trees = self.trees.predict(features, &context.clone().with_observer(()))?;
        let starts = self.intercepts.iter().cycle().zip(of_trees.scores());
        for (vote, (intercept, share)) in votes.iter_mut().zip(starts) {
            *vote += intercept + self.tree_weight * share;
        }
        let (cells, mut scratch) = (cells_in_all(&self.tensors, features, table), Vec::new());
        for (tensor, cells) in self.tensors.iter().zip(cells.chunks(features.nrows().max(1))) {
            tensor.add_votes(cells, votes, &mut scratch);
        }
        Ok(())
    }

    /// Fails unless this could have come from a table of this width and these classes.
    pub(super) fn check(&self, columns: usize, classes: usize) -> Result<()> {
        let require = |holds, reason| ensure::well_formed("grove of a forest", holds, reason);
        let in_range = self.intercepts.iter().all(|intercept| intercept.abs() < 1e20);
        require(in_range && (0.0..=1.0).contains(&self.tree_weight), "a weight is out of range")?;
        require(self.trees.importances().len() == columns, "its trees read other columns")?;
        let no_rows = Array2::<f64>::zeros((0, columns)).into();
        let scored = self.trees.predict(&no_rows, &Context::default())?.scores().ncols();
        require([scored, self.intercepts.len()] == [classes; 2], "it votes for other classes")?;
        self.tensors.iter().try_for_each(|tensor| tensor.check(columns, classes))
    }
}

/// The trees' share of the votes. It is a third with few labels, and grows towards all of them.
fn tree_share(labelled: usize) -> f64 {
    1.0 - 2.0 / 3.0 / (1.0 + labelled as f64 / LABELS_THAT_HALVE_THE_TENSORS)
}

/// A tensor with no weights yet, and the whitened loadings of some rows.
struct Decomposed {
    tensor: WideTensor,
    whitening: Array2<f64>,
    loadings: Array2<f64>,
}

impl Decomposed {
    /// Draws a tensor's cuts, decomposes it on the `pool`, and places the `labelled` rows in it.
    fn new(
        rfot: &Rfot,
        cutter: &Cutter,
        pool: &Columns,
        labelled: &Columns,
        context: &Context,
    ) -> Result<Self> {
        let mut rng = context.seed().rng();
        let order = rng.random_range(rfot.order.clone());
        let cuts: Vec<_> = (1..order).map(|_| cutter.draw(&mut rng)).collect();
        let [pool, labelled] = [pool, labelled].map(|table| cells(&cuts, table));
        let tensor = if rfot.without == Some(Part::Decomposition) {
            WideTensor::undecomposed(cuts)
        } else {
            let size = [rng.random_range(rfot.rank.clone()), rfot.max_sweeps];
            WideTensor::decompose(cuts, [&pool, &labelled], size, &mut rng, context)?
        };
        let whitening = tensor.whitening(&pool)?;
        let loadings = product(tensor.loadings(&labelled).view(), whitening.view())?;
        Ok(Self { tensor, whitening, loadings })
    }

    /// The loadings of several tensors, side by side.
    fn joined(all: &[Self]) -> Result<Array2<f64>> {
        let views: Vec<_> = all.iter().map(|each| each.loadings.view()).collect();
        concatenate(Axis(1), &views).map_err(Error::other)
    }
}
