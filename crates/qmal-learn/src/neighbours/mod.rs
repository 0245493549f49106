//! The exact search for nearest [`Neighbours`], and the classifier [`Knn`] on top of it.

mod best;
mod bits;
pub(crate) mod classifier;
mod products;
mod tree;

use std::sync::OnceLock;

use ndarray::{Array2, Axis};
use qmal_core::{Context, DistinctRows, Error, Features, Result, ensure};
use rayon::prelude::*;

use self::best::Best;
pub use self::classifier::{Knn, KnnModel};
use self::{bits::BitRows, tree::BoxTree};

/// The queries that are searched together, each in its own vector lane.
const LANES: usize = 32;

/// Starts on a cache line, so that no vector load straddles two.
#[derive(Clone)]
#[repr(align(64))]
struct Aligned<T>(T);

/// One row that a search found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Neighbour {
    /// Its position among the searched rows.
    pub row: usize,
    /// The square of its Euclidean distance.
    pub squared_distance: f64,
}

/// Rows that are ready to be searched. A search is exact, and a tie goes to the earlier row.
///
/// Equal rows are compared once, and no table of all distances is ever held. The method follows the
/// rows: counts of differing bits where nearly all cells are 0 or 1, inner products where they are
/// very sparse, and otherwise a k-d tree. At worst, time grows with queries x rows.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Context;
/// use qmal_learn::neighbours::Neighbours;
///
/// let context = Context::default();
/// let index = Neighbours::new(&array![[0.0], [3.0], [4.0], [9.0]].into(), &context)?;
/// let found = index.nearest_others(&[0, 3], 2, &context)?;
/// assert_eq!(found.map(|neighbour| neighbour.row), array![[1, 2], [2, 1]]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Neighbours {
    points: Points,
    /// For each row, its point.
    point_of: Vec<usize>,
    /// For each point, the rows that equal it, ascending.
    copies: Vec<Vec<usize>>,
}

impl Neighbours {
    /// Prepares `rows`, which must be finite.
    pub fn new(rows: &Features, context: &Context) -> Result<Self> {
        rows.check_complete(rows.ncols())?;
        let DistinctRows { first, group_of } = rows.distinct_rows();
        let mut copies = vec![Vec::new(); first.len()];
        group_of.iter().enumerate().for_each(|(row, &point)| copies[point].push(row));
        let (distinct, context) = rows.select_rows_within(&first, context)?;
        Ok(Self { points: Points::new(distinct, &context)?, point_of: group_of, copies })
    }

    /// The `queries x k` nearest rows, the nearest first. There must be at least `k` rows.
    pub fn nearest(
        &self,
        queries: &Features,
        k: usize,
        context: &Context,
    ) -> Result<Array2<Neighbour>> {
        self.check(queries.nrows(), k, 0, context)?;
        let points = self.points.nearest(queries, k, context)?;
        self.expand(k, points.outer_iter().map(|near| (near.into_iter(), None)))
    }

    /// For each of the searched rows that `rows` names, the `k` nearest others, the nearest first.
    /// A row is never its own neighbour, but its copies are. Panics if one does not exist.
    pub fn nearest_others(
        &self,
        rows: &[usize],
        k: usize,
        context: &Context,
    ) -> Result<Array2<Neighbour>> {
        self.check(rows.len(), k, 1, context)?;
        let asked = DistinctRows::of(rows.iter().map(|&row| self.point_of[row]));
        let points: Vec<_> = asked.first.iter().map(|&at| self.point_of[rows[at]]).collect();
        let queries = Queries::new(self.points.rows.select_rows(&points));
        let found = self.points.search(&queries, k + 1, context)?;
        let each = rows.iter().zip(asked.group_of);
        self.expand(k, each.map(|(&row, at)| (found.row(at).into_iter(), Some(row))))
    }

    fn check(&self, queries: usize, k: usize, left_out: usize, context: &Context) -> Result<()> {
        let most = self.point_of.len().saturating_sub(left_out);
        if !(1..=most).contains(&k) {
            return Err(Error::parameter(
                "the number of neighbours",
                k,
                format!("from 1 to {most}"),
            ));
        }
        let bytes = 3 * queries as u128 * (k as u128 + 1) * size_of::<Neighbour>() as u128;
        Ok(context.budget().require(format_args!("{k} neighbours of {queries} rows"), bytes)?)
    }

    /// From each query's nearest points, and the row that it must skip, to its nearest rows.
    fn expand<'a>(
        &self,
        k: usize,
        queries: impl ExactSizeIterator<Item = (impl Iterator<Item = &'a Neighbour>, Option<usize>)>,
    ) -> Result<Array2<Neighbour>> {
        let shape = (queries.len(), k);
        let mut table = vec![Best::NOBODY; shape.0 * k];
        for (slots, (points, own)) in table.chunks_mut(k).zip(queries) {
            let mut best = Best(slots);
            for point in points {
                let others = self.copies[point.row].iter().filter(|&&row| Some(row) != own);
                others.take(k).for_each(|&row| best.offer(row, point.squared_distance));
            }
        }
        Array2::from_shape_vec(shape, table).map_err(Error::other)
    }
}

/// Finite rows in the form that searches them fastest. Equal ones are not merged.
#[derive(Clone, Debug)]
pub(crate) struct Points {
    rows: Features,
    method: Method,
}

#[derive(Clone, Debug)]
enum Method {
    Bits(BitRows),
    Tree(BoxTree),
    Products,
}

/// Finite rows to search for, once or many times.
pub(crate) struct Queries {
    rows: Features,
    /// An order in which close rows are together.
    order: OnceLock<Vec<usize>>,
}

impl Queries {
    pub(crate) fn new(rows: Features) -> Self {
        Self { rows, order: OnceLock::new() }
    }
}

impl Points {
    /// The choice depends on the values alone, so dense and sparse storage find the same.
    pub(crate) fn new(rows: Features, context: &Context) -> Result<Self> {
        let count = |wanted: fn(&&f64) -> bool| rows.stored_values().iter().filter(wanted).count();
        let (ones, non_zeros) = (count(|&&value| value == 1.0), count(|&&value| value != 0.0));
        let cells = rows.nrows().saturating_mul(rows.ncols());
        let method = if non_zeros > 0 && 3 * ones >= 2 * non_zeros && cells / 128 <= non_zeros {
            Method::Bits(BitRows::new(&rows))
        } else if rows.ncols() > 0 && (rows.ncols() <= 64 || cells / 4 <= non_zeros) {
            let context = context.reserve("an index of the rows", 8 * cells)?;
            Method::Tree(BoxTree::new(rows.to_dense(context.budget())?.view()))
        } else {
            Method::Products
        };
        Ok(Self { rows, method })
    }

    pub(crate) fn bytes(&self) -> usize {
        let cells = self.rows.nrows() * self.rows.ncols();
        let index = match self.method {
            Method::Bits(_) => cells / 8,
            Method::Tree(_) => 8 * cells,
            Method::Products => 0,
        };
        self.rows.bytes() + index
    }

    /// [`Self::search`] for any rows; those that repeat are searched once.
    fn nearest(
        &self,
        queries: &Features,
        k: usize,
        context: &Context,
    ) -> Result<Array2<Neighbour>> {
        queries.check_complete(self.rows.ncols())?;
        let DistinctRows { first, group_of } = queries.distinct_rows();
        let found = self.search(&Queries::new(queries.select_rows(&first)), k, context)?;
        Ok(found.select(Axis(0), &group_of))
    }

    /// Each query's `k` nearest points, or all of them if they are fewer.
    pub(crate) fn search(
        &self,
        queries: &Queries,
        k: usize,
        context: &Context,
    ) -> Result<Array2<Neighbour>> {
        let (count, k) = (queries.rows.nrows(), k.min(self.rows.nrows()));
        ensure::at_least("the number of rows to search", k, 1)?;
        let bytes = count as u128 * k as u128 * size_of::<Neighbour>() as u128;
        context.budget().require(format_args!("{k} neighbours of {count} rows"), bytes)?;
        let mut table = vec![Best::NOBODY; count * k];
        let mut lists: Vec<_> = table.chunks_mut(k).map(Best).enumerate().collect();
        let task = context.task("nearest neighbours", count);
        let in_blocks = |lists: &mut [(usize, Best<'_>)], size, search: &Search<'_>| {
            lists.par_chunks_mut(size).try_for_each(|block| -> Result<()> {
                search(block)?;
                Ok(task.advance(block.len())?)
            })
        };
        match &self.method {
            Method::Bits(bits) => in_blocks(&mut lists, LANES, &|block| {
                bits.search(&queries.rows, block);
                Ok(())
            })?,
            Method::Tree(tree) => {
                let rows = queries.rows.to_dense(context.budget())?;
                let place = queries.order.get_or_init(|| tree::places(rows.view()));
                lists.sort_unstable_by_key(|&(query, _)| place[query]);
                in_blocks(&mut lists, LANES, &|block| {
                    tree.search(rows.view(), block);
                    Ok(())
                })?;
            }
            Method::Products => {
                // Both sides are copied, and then sorted by column.
                let bytes = 2 * (self.rows.bytes() + queries.rows.bytes()) + 16 * self.rows.ncols();
                let context = &context.reserve("an index of the rows", bytes)?;
                let both = self.rows.stack(&queries.rows)?.to_sparse();
                let products = products::Products::new(&both, self.rows.nrows());
                in_blocks(&mut lists, products::BLOCK, &|block| products.search(block, context))?;
            }
        }
        Array2::from_shape_vec((count, k), table).map_err(Error::other)
    }
}

/// Fills the lists of a block of queries.
type Search<'a> = dyn Fn(&mut [(usize, Best<'_>)]) -> Result<()> + Sync + 'a;
