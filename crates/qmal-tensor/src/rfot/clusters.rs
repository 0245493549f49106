//! The clusters of one component, and which of them may vote.

use ndarray::ArrayView1;
use qmal_core::Result;
use qmal_learn::clustering::Points;

use super::abstention::sole_leader;
use super::cells::{Cells, renumber};
use super::labelled::LabelledRows;
use super::layout::{Span, between};
use super::{Clustering, Rfot};

/// A loading of no more than this share of the component's 1-norm is rounding noise.
const NEGLIGIBLE: f64 = 1e-8;
/// A purity that equals its threshold passes, though rounding may leave it this far short.
const SLACK: f64 = 1e-12;

/// Rows whose loading on one component is within a span, and the class that they vote for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cluster {
    pub(crate) component: usize,
    pub(crate) loadings: Span,
    pub(crate) class: usize,
    pub(crate) labelled_rows: usize,
    pub(crate) purity: f32,
    pub(crate) weight: f32,
}

/// Finds the clusters that vote, component by component, in one tensor.
pub(super) struct Clusterer<'a> {
    rfot: &'a Rfot,
    sizes: &'a [usize],
    classes: usize,
    /// The labelled rows, summed by cell and class.
    known: Vec<LabelledGroup>,
}

struct LabelledGroup {
    cell: usize,
    class: usize,
    rows: usize,
    weight: f64,
}

/// The labelled rows of one cluster.
#[derive(Clone)]
struct Tally {
    rows: usize,
    by_class: Vec<f64>,
}

impl<'a> Clusterer<'a> {
    pub(super) fn new(rfot: &'a Rfot, cells: &'a Cells, known: &LabelledRows) -> Self {
        let keys = known.rows.iter().map(|row| cells.of_row[row.row] * known.classes + row.class);
        let groups = renumber(keys.collect(), cells.sizes.len() * known.classes);
        let empty = |&first: &usize| {
            let row = known.rows[first];
            LabelledGroup { cell: cells.of_row[row.row], class: row.class, rows: 0, weight: 0.0 }
        };
        let mut summed: Vec<_> = groups.first.iter().map(empty).collect();
        for (&group, row) in groups.group_of.iter().zip(&known.rows) {
            summed[group].rows += 1;
            summed[group].weight += row.weight;
        }
        Self { rfot, sizes: &cells.sizes, classes: known.classes, known: summed }
    }

    /// The voting clusters, each of weight 1, of a component with these loadings for the cells.
    pub(super) fn voters(
        &self,
        component: usize,
        loadings: ArrayView1<'_, f64>,
    ) -> Result<Vec<Cluster>> {
        let labels = self.labels(loadings)?;
        let tallies = self.tallies(&labels);
        let agreeing: f64 = tallies.iter().map(|tally| tally.majority().1).sum();
        let labelled: f64 = tallies.iter().map(Tally::weight).sum();
        if agreeing < (self.rfot.component_purity.unwrap_or_default() - SLACK) * labelled {
            return Ok(Vec::new());
        }
        let least_purity = self.rfot.cluster_purity.unwrap_or_default();
        let voter = |(label, loadings): (usize, Span)| {
            let tally = &tallies[label];
            let (class, agreeing) = tally.majority();
            let purity = agreeing / tally.weight();
            let trusted = purity >= least_purity - SLACK;
            Some(Cluster {
                component,
                loadings,
                class: class.filter(|_| trusted)?,
                labelled_rows: tally.rows,
                purity: purity as f32,
                weight: 1.0,
            })
        };
        Ok(spans(loadings, &labels).into_iter().filter_map(voter).collect())
    }

    /// Each cell's cluster, or none if it does not load on the component.
    fn labels(&self, loadings: ArrayView1<'_, f64>) -> Result<Vec<Option<usize>>> {
        let sized = || loadings.iter().zip(self.sizes);
        let norm: f64 = sized().map(|(loading, &size)| loading.abs() * size as f64).sum();
        let peak = loadings.fold(0.0, |peak, loading| loading.abs().max(peak));
        let point = |&loading: &f64| {
            Some(loading / peak)
                .filter(|point| loading.abs() > NEGLIGIBLE * norm && point.is_normal())
        };
        let points: Vec<_> = loadings.iter().map(point).collect();
        if points.iter().all(Option::is_none) {
            return Ok(vec![None; points.len()]);
        }
        let counted =
            points.iter().zip(self.sizes).filter_map(|(point, &size)| Some(((*point)?, size)));
        let counted = Points::counted(counted)?;
        let label_all =
            |label: &dyn Fn(f64) -> usize| points.iter().map(|at| at.map(label)).collect();
        Ok(match self.rfot.clustering {
            Some(Clustering::Mixture(mixture)) => {
                let mixture = mixture.fit(&counted)?;
                label_all(&|point| mixture.label(point))
            }
            Some(Clustering::MeanShift(mean_shift)) => {
                let modes = mean_shift.fit(&counted)?;
                label_all(&|point| modes.label(point))
            }
            Some(Clustering::Component) | None => label_all(&|_| 0),
        })
    }

    fn tallies(&self, labels: &[Option<usize>]) -> Vec<Tally> {
        let count = labels.iter().flatten().max().map_or(0, |last| last + 1);
        let mut tallies = vec![Tally { rows: 0, by_class: vec![0.0; self.classes] }; count];
        for group in &self.known {
            if let Some(label) = labels[group.cell] {
                tallies[label].rows += group.rows;
                tallies[label].by_class[group.class] += group.weight;
            }
        }
        tallies
    }
}

impl Tally {
    fn weight(&self) -> f64 {
        self.by_class.iter().sum()
    }

    /// The commonest class unless two tie, and its weight.
    fn majority(&self) -> (Option<usize>, f64) {
        sole_leader(&self.by_class)
    }
}

/// Each cluster's intervals of loadings. They end halfway to the next loading, and never include 0.
fn spans(loadings: ArrayView1<'_, f64>, labels: &[Option<usize>]) -> Vec<(usize, Span)> {
    // Of the loadings that are left out, only the two outermost bound anything.
    let (mut line, mut left_out) = (Vec::new(), (0.0_f64, 0.0_f64));
    for (&loading, &label) in loadings.iter().zip(labels) {
        match label {
            Some(_) => line.push((loading, label)),
            None => left_out = (left_out.0.min(loading), left_out.1.max(loading)),
        }
    }
    line.extend([(left_out.0, None), (left_out.1, None)]);
    line.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));

    let (mut spans, mut above) = (Vec::new(), None);
    let mut runs = line.chunk_by(|left, right| left.1 == right.1).peekable();
    while let Some(run) = runs.next() {
        let (highest, label) = run[run.len() - 1];
        let at_most = runs.peek().map(|next| between(highest, next[0].0));
        spans.extend(label.map(|label| (label, Span { above, at_most })));
        above = at_most;
    }
    spans
}
