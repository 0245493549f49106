//! The fidelity kernel as a machine would find it: how often `U(y)^H U(x)` leaves every qubit 0.

use ndarray::Array2;
use qmal_core::{Context, Features, Result, Seed};
use qmal_sim::Circuit;
use qmal_sim::device::Device;
use rayon::prelude::*;

use crate::Measurement;
use crate::map::Encoding;
use crate::measurement::{OnDevice, Outcomes, sampled_share, stacked};

/// The circuits that are simulated between two reports of progress.
const PAIRS_PER_BATCH: usize = 1 << 14;

/// The circuit of a pair. Its parameters are the angles of one row and then those of the other.
pub(crate) fn pair_circuit(encoding: &Encoding<'_>) -> Result<Circuit> {
    let second = encoding.template(encoding.angle_count())?.inverse()?;
    let mut circuit = encoding.template(0)?;
    circuit.append(&second);
    Ok(circuit)
}

fn seeds_of(rows: &Features, context: &Context) -> Vec<Seed> {
    rows.rows().map(|row| row.seed(context.seed())).collect()
}

/// The same for both orders.
fn pair_seed(first: Seed, second: Seed) -> Seed {
    Seed::new(first.value().wrapping_add(second.value())).nth(0)
}

/// Replaces exact values by their estimates from `shots`.
pub(super) fn sample(
    values: &mut Array2<f64>,
    sides: [&Features; 2],
    shots: u64,
    context: &Context,
) -> Result<()> {
    let [rows, columns] = sides.map(|side| seeds_of(side, context));
    values.outer_iter_mut().into_par_iter().zip(rows).try_for_each(|(mut values, row)| {
        for (value, &column) in values.iter_mut().zip(&columns) {
            *value = sampled_share(*value, shots, pair_seed(row, column));
        }
        Ok(context.check_cancelled()?)
    })
}

/// The values on a device. Without `columns` they are the Gram matrix of `rows`.
pub(super) fn on_device(
    encoding: &Encoding<'_>,
    (device, measurement): (&Device, &Measurement),
    rows: &Features,
    columns: Option<&Features>,
    context: &Context,
) -> Result<Array2<f64>> {
    let table = columns.map_or_else(|| Ok(rows.clone()), |columns| rows.stack(columns))?;
    let distinct = table.distinct_rows();
    let (left, right) = distinct.group_of.split_at(rows.nrows());
    let right = if columns.is_some() { right } else { left };
    let table = table.select_rows(&distinct.first);
    let seeds = seeds_of(&table, context);

    // A pair always runs in one order, because noise tells the two apart.
    let ordered =
        |a: usize, b: usize| if seeds[a].value() < seeds[b].value() { [a, b] } else { [b, a] };
    let bytes = 40 * left.len() as u128 * right.len() as u128;
    context.budget().require("the circuits of a noisy kernel", bytes)?;
    let mut pairs: Vec<_> =
        left.iter().flat_map(|&a| right.iter().map(move |&b| ordered(a, b))).collect();
    if measurement.correct_depolarising {
        pairs.extend((0..seeds.len()).map(|row| [row; 2]));
    }
    pairs.sort_unstable();
    pairs.dedup();

    let circuit = OnDevice::new(&pair_circuit(encoding)?, device, measurement)?;
    let angles: Vec<Vec<_>> =
        table.rows().map(|row| encoding.angles(row)).collect::<Result<_>>()?;
    let task = context.task("noisy kernel", pairs.len());
    let mut values = Vec::with_capacity(pairs.len());
    for batch in pairs.chunks(PAIRS_PER_BATCH) {
        let runs: Vec<_> =
            batch.iter().map(|pair| pair.map(|row| &angles[row][..]).concat()).collect();
        let runs = stacked(&runs, 2 * encoding.angle_count())?;
        let seeds: Vec<_> = batch.iter().map(|&[a, b]| pair_seed(seeds[a], seeds[b])).collect();
        values.extend(circuit.shares(runs.view(), &seeds, Outcomes::ALL_ZERO, context)?.column(0));
        task.advance(batch.len())?;
    }
    let value = |a, b| values[pairs.partition_point(|&pair| pair < ordered(a, b))];
    Ok(Array2::from_shape_fn((left.len(), right.len()), |(row, column)| {
        let (a, b) = (left[row], right[column]);
        match measurement.correct_depolarising {
            true => without_depolarising(
                value(a, b),
                [value(a, a), value(b, b)],
                encoding.qubit_count(),
            ),
            false => value(a, b),
        }
    }))
}

/// The ideal value of a pair, given what each of its rows got against itself.
pub(crate) fn without_depolarising(value: f64, selves: [f64; 2], qubits: usize) -> f64 {
    let mixed = (-(qubits as f64)).exp2();
    let survival =
        selves.map(|own| ((own - mixed) / (1.0 - mixed)).max(1e-6)).iter().product::<f64>();
    (mixed + (value - mixed) / survival.sqrt()).clamp(0.0, 1.0)
}
