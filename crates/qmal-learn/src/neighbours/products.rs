//! Search among very sparse rows. Inner products rule most rows out, and the rest are measured.

use qmal_core::{Context, Features, Result, Row};

use super::Best;
use crate::svm::{GramParts, Kernel, Polynomial};

/// The queries, and the searched rows, of one tile of products.
pub(super) const BLOCK: usize = 256;
const SPAN: usize = 4096;
/// `|a|² + |b|² - 2 a·b` is off by less than this share of `|a|² + |b|²`.
const ROUNDING: f64 = 1e-9;

static INNER_PRODUCT: Polynomial = Polynomial::LINEAR;

pub(super) struct Products<'a> {
    /// The searched rows, then the queries.
    rows: &'a Features,
    searched: Vec<usize>,
    /// Each row's squared length, less the allowance for rounding.
    lengths: Vec<f64>,
    gram: Box<dyn GramParts>,
}

impl<'a> Products<'a> {
    pub(super) fn new(rows: &'a Features, searched: usize) -> Self {
        let length = |row: Row<'_>| row.non_zeros().map(|cell| cell.1 * cell.1).sum::<f64>();
        Self {
            searched: (0..searched).collect(),
            lengths: rows.rows().map(|row| (1.0 - ROUNDING) * length(row)).collect(),
            gram: INNER_PRODUCT.on_demand(rows),
            rows,
        }
    }

    pub(super) fn search(&self, block: &mut [(usize, Best<'_>)], context: &Context) -> Result<()> {
        let queries: Vec<_> = block.iter().map(|(query, _)| self.searched.len() + query).collect();
        let mut tile = vec![0.0; queries.len() * SPAN.min(self.searched.len())];
        for span in self.searched.chunks(SPAN) {
            let mut out: Vec<_> = tile.chunks_mut(span.len()).take(queries.len()).collect();
            self.gram.fill(&queries, span, &mut out, context)?;
            for ((&query, products), (_, best)) in queries.iter().zip(out).zip(&mut *block) {
                for (&row, product) in span.iter().zip(products) {
                    let bound = self.lengths[query] + self.lengths[row] - 2.0 * *product;
                    if bound <= best.reach() || !bound.is_finite() {
                        best.offer(row, squared_distance(self.rows.row(query), self.rows.row(row)));
                    }
                }
            }
        }
        Ok(())
    }
}

fn squared_distance(left: Row<'_>, right: Row<'_>) -> f64 {
    crate::pair_cells(left, right).map(|(_, left, right)| (left - right).powi(2)).sum()
}
