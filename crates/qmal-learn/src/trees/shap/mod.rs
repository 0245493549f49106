//! Exact Shapley values of a sum of trees.

mod descent;
mod quadrature;

use ndarray::{Array2, Axis};
use qmal_core::{Context, Features, Result};
use rayon::prelude::*;

use self::descent::Descent;
use self::quadrature::{Point, gauss_legendre};
use super::ensemble::Ensemble;
use super::tree::Tree;

/// The rows that pass through a tree together, and the same for a few rows.
const MANY: usize = 32;
const FEW: usize = 4;

/// TreeSHAP for one class of a tree model: each column's exact Shapley value.
///
/// Where a column is unknown, a row goes down both sides of a split, in the shares in which the
/// training weight did. This is the `shap` package's `tree_path_dependent` and XGBoost's
/// `pred_contribs` (Lundberg et al., Nature Machine Intelligence 2, 2020).
///
/// On the path to a leaf of value `v`, let `z_j` be the share of the weight that passes the splits on
/// column `j`, and `o_j` be 1 if the row passes them too and 0 if not. The leaf gives column `i`
///
/// `v (o_i − z_i) ∫₀¹ Π_{j ≠ i} (z_j + (o_j − z_j) t) dt`.
///
/// The product is a polynomial, which Gauss-Legendre quadrature integrates exactly from half as many
/// points as the path is long. So a row costs `nodes x depth / 2`.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset};
/// use qmal_learn::trees::DecisionTree;
///
/// let data = Dataset::labelled(array![[7.0, 0.0], [7.0, 1.0]], [0, 1])?;
/// let context = Context::default();
/// let model = DecisionTree::default().fit(&data, &context)?;
/// let shap = model.shap(1).ok_or("the tree has no covers")?;
/// assert_eq!((shap.base(), shap.columns()), (0.5, &[1][..]));
/// assert!((shap.values(data.features(), &context)?[[1, 0]] - 0.5).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TreeShap<'a> {
    /// The trees that add to the output.
    trees: Vec<&'a Tree>,
    output: usize,
    /// What the sum of the leaves is multiplied by.
    scale: f64,
    base: f64,
    columns: Vec<usize>,
    /// By column, its position in `columns`.
    places: Vec<Option<usize>>,
    /// By their number, the points of each rule that a tree needs.
    rules: Vec<Vec<Point>>,
}

impl<'a> TreeShap<'a> {
    /// `None` if the trees have no covers, or no such output.
    pub(super) fn new(ensemble: &'a Ensemble, output: usize, scale: f64) -> Option<Self> {
        let mut base = *ensemble.intercepts.get(output)?;
        let (mut trees, mut places) = (Vec::new(), vec![None; ensemble.gains.len()]);
        for tree in &ensemble.trees {
            let whole = tree.covers().first()?;
            if tree.values().iter().all(|&(other, _)| other != output) {
                continue;
            }
            for (node, cover) in tree.covers().iter().enumerate() {
                match tree.split(node) {
                    Some((column, ..)) => places[column] = Some(0),
                    None => base += leaf_value(tree, node, output) * cover / whole,
                }
            }
            trees.push(tree);
        }
        let columns: Vec<_> = (0..places.len()).filter(|&at| places[at].is_some()).collect();
        columns.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
        let mut rules = Vec::new();
        for count in trees.iter().map(|tree| point_count(tree, &columns)) {
            rules.resize(rules.len().max(count + 1), Vec::new());
            if rules[count].is_empty() {
                rules[count] = gauss_legendre(count);
            }
        }
        Some(Self { trees, output, scale, base: base * scale, columns, places, rules })
    }

    /// The mean output over the training weight. A row's values add up to its own output less this.
    pub fn base(&self) -> f64 {
        self.base
    }

    /// The columns that some tree splits on, ascending. All others have the value 0.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// For each row, the Shapley value of each of [those columns](Self::columns).
    pub fn values(&self, features: &Features, context: &Context) -> Result<Array2<f64>> {
        features.check_complete(self.places.len())?;
        match features.nrows() > 2 * FEW {
            true => self.in_blocks::<MANY>(features, context),
            false => self.in_blocks::<FEW>(features, context),
        }
    }

    fn in_blocks<const ROWS: usize>(
        &self,
        features: &Features,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let (rows, width) = (features.nrows(), self.columns.len());
        let threads = rayon::current_num_threads().min(rows.div_ceil(ROWS));
        let levels = self.trees.iter().map(|tree| tree.depth() + 1).max().unwrap_or(0);
        let per_thread = (2 * levels * self.rules.len() + 3 * width) as u128 * ROWS as u128;
        let numbers = rows as u128 * width as u128 + threads as u128 * per_thread;
        context.budget().require(format_args!("the Shapley values of {rows} rows"), 8 * numbers)?;

        let mut values = Array2::zeros((rows, width));
        let blocks: Vec<_> = values.axis_chunks_iter_mut(Axis(0), ROWS).collect();
        blocks.into_par_iter().enumerate().try_for_each(|(number, mut block)| -> Result<()> {
            context.check_cancelled()?;
            let rows = (0..block.nrows()).map(|row| features.row(number * ROWS + row));
            let mut descent = Descent::<ROWS>::new(rows, &self.places, width);
            for tree in &self.trees {
                descent.add(tree, self.output, &self.rules[point_count(tree, &self.columns)]);
            }
            for ((row, place), value) in block.indexed_iter_mut() {
                *value = descent.sums[place][row] * self.scale;
            }
            Ok(())
        })?;
        Ok(values)
    }
}

/// A path has at most one factor for each of the `columns`, and n points are exact for 2n factors.
fn point_count(tree: &Tree, columns: &[usize]) -> usize {
    tree.depth().min(columns.len()).div_ceil(2)
}

fn leaf_value(tree: &Tree, node: usize, output: usize) -> f64 {
    tree.leaf(node).iter().filter(|&&(other, _)| other == output).map(|&(_, value)| value).sum()
}
