//! One decomposed tensor of the forest.

use ndarray::Array2;
use qmal_core::{Context, Result, ensure};

use super::cells::Cells;
use super::clusters::{Cluster, Clusterer};
use super::columns::Columns;
use super::labelled::LabelledRows;
use super::layout::{Entry, Layout, Plan};
use super::{Rfot, Solver};
use crate::{CpAls, CpApr, MAX_ORDER, MAX_RANK};

/// CP-ALS stops when a sweep changes the fit by less.
const TOLERANCE: f64 = 1e-4;
/// The number of multiplicative updates that find a row's loadings in a CP-APR model. Saved
/// clusters depend on it.
const PLACING_STEPS: usize = 2;
/// Only a decomposition of this many cells lasts long enough to report its own progress.
const REPORTED_CELLS: usize = 100_000;

/// All that is needed to let one tensor vote on any row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub(crate) layout: Layout,
    pub(crate) solver: Solver,
    /// For each mode after the sample mode, a row for each bin and a column for each component.
    pub(crate) factors: Vec<Array2<f32>>,
    pub(crate) clusters: Vec<Cluster>,
}

/// Which of a tensor's clusters each of some rows is in.
pub(super) struct Membership {
    cell_of_row: Vec<u32>,
    /// Where each cell's clusters begin, and where the last end.
    offsets: Vec<usize>,
    clusters: Vec<usize>,
}

impl Membership {
    pub(super) fn of_row(&self, row: usize) -> &[usize] {
        let cell = self.cell_of_row[row] as usize;
        &self.clusters[self.offsets[cell]..self.offsets[cell + 1]]
    }
}

impl Member {
    pub(super) fn fit(
        rfot: &Rfot,
        Plan { layout, rank }: Plan,
        table: &Columns,
        known: &LabelledRows,
        context: &Context,
    ) -> Result<Self> {
        let cells = Cells::new(&layout, table);
        let factors = decompose(rfot, &cells, rank, context)?;
        let mut member = Self { layout, solver: rfot.solver, factors, clusters: Vec::new() };
        // Training rows get their loadings just as new rows will, so that the clusters fit both.
        let loadings = member.loadings(&cells, context)?;
        let clusterer = Clusterer::new(rfot, &cells, known);
        for (component, loadings) in loadings.columns().into_iter().enumerate() {
            member.clusters.extend(clusterer.voters(component, loadings)?);
        }
        Ok(member)
    }

    /// The sample-mode factor: a row for each cell.
    fn loadings(&self, cells: &Cells, context: &Context) -> Result<Array2<f64>> {
        let factors: Vec<_> = self.factors.iter().map(|factor| factor.mapv(f64::from)).collect();
        match self.solver {
            Solver::Als => CpAls::loadings(&cells.tensor(|entry, _| entry)?, &factors, context),
            Solver::Apr => {
                let tensor = cells.tensor(|entry, _| entry.abs())?;
                CpApr::loadings(&tensor, &factors, PLACING_STEPS, context)
            }
        }
    }

    /// Finds the clusters of one or more rows.
    pub(super) fn membership(&self, table: &Columns, context: &Context) -> Result<Membership> {
        let cells = Cells::new(&self.layout, table);
        let (mut offsets, mut clusters) = (vec![0], Vec::new());
        for loadings in self.loadings(&cells, context)?.rows() {
            let holds = |&at: &usize| {
                let cluster = &self.clusters[at];
                cluster.loadings.contains(loadings[cluster.component])
            };
            clusters.extend((0..self.clusters.len()).filter(holds));
            offsets.push(clusters.len());
        }
        let cell_of_row = cells.of_row.iter().map(|&cell| cell as u32).collect();
        Ok(Membership { cell_of_row, offsets, clusters })
    }

    /// Fails unless this could have come from a table of this width and these classes.
    pub(super) fn check(&self, columns: usize, classes: usize) -> Result<()> {
        let require = |holds, reason| ensure::well_formed("tensor of a forest", holds, reason);
        let Layout { modes, entry } = &self.layout;
        let rank = self.factors.first().map_or(0, Array2::ncols);
        require((1..MAX_ORDER).contains(&modes.len()), "its order is out of range")?;
        require((1..=MAX_RANK).contains(&rank), "its rank is out of range")?;
        let mut used = modes.iter().map(|bins| bins.column).chain([entry.column()]);
        require(used.all(|column| column < columns), "it reads a column past the last")?;
        let ascending =
            self.layout.bins().all(|bins| bins.cuts.is_sorted_by(|low, high| low < high));
        require(ascending, "its cuts do not ascend")?;
        if let Entry::Value { unit, .. } = entry {
            ensure::positive("the unit of a tensor's entries", *unit)?;
        }

        let shapes = modes.iter().map(|bins| (bins.count(), rank));
        require(
            self.factors.iter().map(Array2::dim).eq(shapes),
            "its factors do not fit its bins",
        )?;
        let least = if self.solver == Solver::Apr { 0.0 } else { -1.0 };
        let normalised = self.factors.iter().flatten().all(|entry| (least..=1.0).contains(entry));
        require(normalised, "its factors are not normalised")?;
        let fits = |cluster: &Cluster| {
            cluster.component < rank
                && cluster.class < classes
                && (0.0..=f32::MAX).contains(&cluster.weight)
        };
        require(
            self.clusters.iter().all(fits),
            "a cluster's component, class or weight is out of range",
        )
    }
}

/// The factors of the feature modes. One slice stands for all the rows of a cell: with their norm
/// under least squares, and their sum under the Poisson loss, it gives the same factors as those
/// rows would.
fn decompose(
    rfot: &Rfot,
    cells: &Cells,
    rank: usize,
    context: &Context,
) -> Result<Vec<Array2<f32>>> {
    let silent = context.clone().with_observer(());
    let context = if cells.sizes.len() < REPORTED_CELLS { &silent } else { context };
    let max_sweeps = rfot.max_sweeps;
    let found = match rfot.solver {
        Solver::Als => {
            let tensor = cells.tensor(|entry, rows| entry * rows.sqrt())?;
            CpAls { rank, max_sweeps, tolerance: TOLERANCE }.fit(&tensor, context)?
        }
        Solver::Apr => {
            let tensor = cells.tensor(|entry, rows| entry.abs() * rows)?;
            CpApr { rank, max_sweeps, ..CpApr::default() }.fit(&tensor, context)?
        }
    };
    Ok(found.model.factors()[1..].iter().map(|factor| factor.mapv(|entry| entry as f32)).collect())
}
