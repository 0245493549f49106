//! The distance of some rows, as a function of the scale.

use qmal_core::{Features, Row};
use qmal_sim::chain::Links;

use crate::FeatureMap;
use crate::map::{Encoding, Pairwise, TwoValues};

/// The most rows on which the distance is measured.
const SAMPLE: usize = 256;

pub(super) type Distance<'a> = Box<dyn FnMut(f64) -> f64 + 'a>;

/// `None` if the map is one that the kernel will refuse.
pub(super) fn of_angles<'a>(map: &'a FeatureMap, rows: &'a Features) -> Option<Distance<'a>> {
    let pairwise = Pairwise::of(map, rows.ncols(), 1.0);
    if let Some((pairwise, links)) = pairwise.and_then(|map| Some((map, map.links()?))) {
        return Some(of_neighbours(pairwise, links, rows));
    }
    let mut encoding = Encoding::new(map, rows.ncols(), 1.0).ok()?;
    Some(Box::new(move |scale| match &mut encoding {
        Encoding::Paulis(paulis) => {
            paulis.scale = scale;
            let angles = sample(rows).map(|row| paulis.angles(row));
            paulis.repetitions() as f64 * of_all_angles(paulis.terms.len(), angles)
        }
        Encoding::Circuit(circuit) => {
            circuit.scale = scale;
            // A gate's angle is twice that of a term. A row that has none is refused by the kernel.
            let angles = sample(rows).filter_map(|row| encoding.angles(row).ok());
            of_all_angles(encoding.angle_count(), angles) / 4.0
        }
    }))
}

fn sample(rows: &Features) -> impl ExactSizeIterator<Item = Row<'_>> {
    let count = rows.nrows().min(SAMPLE);
    (0..count).map(move |at| rows.row(at * rows.nrows() / count))
}

/// The mean squared difference of two draws is twice their variance.
fn of_all_angles(count: usize, rows: impl Iterator<Item = impl IntoIterator<Item = f64>>) -> f64 {
    let (mut means, mut squares, mut seen) = (vec![0.0; count], 0.0, 0.0_f64);
    for angles in rows {
        seen += 1.0;
        let share = seen.recip();
        for (mean, angle) in means.iter_mut().zip(angles) {
            let gap = angle - *mean;
            *mean += gap * share;
            squares += gap * (angle - *mean);
        }
    }
    2.0 * squares / seen
}

/// The same from the terms that have a feature other than 0, so at any width.
fn of_neighbours<'a>(map: Pairwise<'a>, links: Links, rows: &Features) -> Distance<'a> {
    let width = map.qubit_count;
    let link_count = match links {
        Links::None => 0,
        Links::Line => width - 1,
        Links::Ring => width,
    };
    let (mut singles, mut pairs) = (Vec::new(), Vec::new());
    for row in sample(rows) {
        let entries = Vec::from_iter(map.entries(row));
        for (at, &(qubit, feature)) in entries.iter().enumerate() {
            let (previous, next) = ((qubit + width - 1) % width, (qubit + 1) % width);
            let after = entries[(at + 1) % entries.len()];
            singles.push((qubit, [feature]));
            pairs.push((qubit, [feature, if after.0 == next { after.1 } else { 0.0 }]));
            if entries[(at + entries.len() - 1) % entries.len()].0 != previous {
                pairs.push((previous, [0.0, feature]));
            }
        }
    }
    pairs.retain(|pair| pair.0 < link_count);
    singles.retain(|_| map.word_counts[0] > 0.0);
    singles.sort_by_key(|single| single.0);
    pairs.sort_by_key(|pair| pair.0);
    let count = sample(rows).len() as f64;
    Box::new(move |scale| {
        let map = Pairwise { scale, ..map };
        let variance = map.word_counts[0] * summed_variance(map, &singles, count)
            + map.word_counts[1] * summed_variance(map, &pairs, count);
        2.0 * map.map.repetitions as f64 * variance
    })
}

/// That of the terms' angles over `count` rows. `uses` has the term and the features wherever those
/// are not all 0, by term.
fn summed_variance<const N: usize>(
    map: Pairwise<'_>,
    uses: &[(usize, [f64; N])],
    count: f64,
) -> f64 {
    let variance = |uses: &[(usize, [f64; N])]| {
        let at_zero = map.angle([0.0; N]);
        let gaps = || uses.iter().map(|&(_, features)| map.angle(features) - at_zero);
        let mean = gaps().sum::<f64>() / count;
        let squares: f64 = gaps().map(|gap| (gap - mean).powi(2)).sum();
        (squares + (count - uses.len() as f64) * mean * mean) / count
    };
    uses.chunk_by(|left, right| left.0 == right.0).map(variance).sum()
}

/// The distance of two-valued rows under full entanglement, as if all had equally many ones.
/// A gap in that number lowers the kernel sooner, but only as a power, and says little of a class.
///
/// A feature that differs turns its qubit by an angle that is proportional to the total Z of all
/// `n` qubits. That is about `sqrt n` in the first repetition, but spreads over its whole range in
/// the later ones, where a unit of coupling then counts about `n^2 / 8` times.
pub(super) fn of_counts<'a>(map: Pairwise<'a>, values: TwoValues, rows: &Features) -> Distance<'a> {
    let count = sample(rows).len() as f64;
    let mut ones = Vec::from_iter(sample(rows).flat_map(|row| values.ones(row)));
    ones.sort_unstable();
    let shares = ones.chunk_by(PartialEq::eq).map(|holders| holders.len() as f64 / count);
    let differences: f64 = shares.map(|share| 2.0 * share * (1.0 - share)).sum();

    let (TwoValues { low, high }, n) = (values, map.qubit_count as f64);
    let later = map.map.repetitions as f64 - 1.0;
    let per_field = (1.0 + later) * map.word_counts[0];
    let per_coupling = (n - 2.0 + later * (n * n / 8.0).max(n - 2.0)) * map.word_counts[1];
    Box::new(move |scale| {
        let map = Pairwise { scale, ..map };
        let field = map.angle([high]) - map.angle([low]);
        let coupling = map.angle([low, high]) - map.angle([low, low]);
        differences * (per_field * field.powi(2) + per_coupling * coupling.powi(2))
    })
}
