//! The density matrix `2^-n sum r_P P`, as the real coefficient of every Pauli string.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::NoisyCircuit;
use super::transfer::{Transfer, Z};
use crate::{Context, Result, bits};

/// The runs that share a pass over the gates.
const LANES: usize = 8;

pub(super) fn probabilities(
    circuit: &NoisyCircuit,
    values: ArrayView2<'_, f64>,
    context: &Context,
) -> Result<Array2<f64>> {
    let (qubits, runs) = (circuit.qubit_count, values.nrows());
    let lanes = if runs > 1 && qubits <= NoisyCircuit::MAX_EXACT_QUBITS { LANES } else { 1 };
    let each = ((16 * lanes) as u128).saturating_mul(1 << (2 * qubits).min(120));
    let results = (8 * runs as u128) << circuit.measured.len().min(60);
    let what = format_args!("a density matrix of {qubits} qubits");
    context.budget().require(what, each.saturating_add(results))?;

    let transfers = circuit.gates.iter().map(|(gate, noise)| Transfer::new(gate, noise));
    let transfers = circuit.transfers.get_or_init(|| transfers.collect());
    let transfers = transfers.as_ref().map_err(Clone::clone)?;
    let mut probabilities = Array2::zeros((runs, 1 << circuit.measured.len()));
    let at_once = (context.budget().as_bytes() - results as usize) / each as usize;
    let length =
        runs.div_ceil(at_once.min(rayon::current_num_threads())).max(1).next_multiple_of(lanes);
    (probabilities.axis_chunks_iter_mut(Axis(0), length).into_par_iter())
        .zip(values.axis_chunks_iter(Axis(0), length))
        .try_for_each(|(output, values)| match lanes {
            LANES => run::<LANES>(circuit, transfers, values, output, context),
            _ => run::<1>(circuit, transfers, values, output, context),
        })?;
    Ok(probabilities)
}

fn run<const L: usize>(
    circuit: &NoisyCircuit,
    transfers: &[Transfer],
    values: ArrayView2<'_, f64>,
    mut output: ArrayViewMut2<'_, f64>,
    context: &Context,
) -> Result<()> {
    let length = 1_usize << (2 * circuit.qubit_count);
    let (mut state, mut next) = (vec![[0.0; L]; length], vec![[0.0; L]; length]);
    let all_z = (0..circuit.qubit_count).map(|qubit| Z << (2 * qubit)).sum::<usize>();
    let groups = output.axis_chunks_iter_mut(Axis(0), L).zip(values.axis_chunks_iter(Axis(0), L));
    for (mut output, values) in groups {
        let values: Vec<_> = values.outer_iter().map(|run| run.to_vec()).collect();
        state.fill([0.0; L]);
        bits::subsets(all_z as u64).for_each(|string| state[string as usize] = [1.0; L]);
        for transfer in transfers {
            context.check_cancelled()?;
            let mut turns = [(0.0, 0.0); L];
            if transfer.angle.constant().is_none() {
                for (turn, run) in turns.iter_mut().zip(&values) {
                    *turn = transfer.angle.value(run).sin_cos();
                }
            }
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || apply(transfer, &turns, &state, &mut next),
            );
            std::mem::swap(&mut state, &mut next);
        }
        for (lane, mut row) in output.outer_iter_mut().enumerate() {
            row.assign(&ndarray::aview1(&outcomes(circuit, |string| state[string][lane])));
        }
    }
    Ok(())
}

#[inline(always)]
fn apply<const L: usize>(
    transfer: &Transfer,
    turns: &[(f64, f64); L],
    state: &[[f64; L]],
    next: &mut [[f64; L]],
) {
    let others = (state.len() as u64 - 1) & !transfer.digits;
    for row in transfer.entries.chunk_by(|first, second| first.row == second.row) {
        for (position, entry) in row.iter().enumerate() {
            let [constant, by_cosine, by_sine] = entry.parts;
            let factors =
                turns.map(|(sine, cosine)| constant + by_cosine * cosine + by_sine * sine);
            for rest in bits::subsets(others).map(|rest| rest as usize) {
                let (from, to) = (state[rest | entry.column], &mut next[rest | entry.row]);
                let sum = if position == 0 { [0.0; L] } else { *to };
                *to = std::array::from_fn(|lane| sum[lane] + factors[lane] * from[lane]);
            }
        }
    }
}

/// The Walsh-Hadamard transform of the measured qubits' Z strings, and then the readout errors.
fn outcomes(circuit: &NoisyCircuit, coefficient: impl Fn(usize) -> f64) -> Vec<f64> {
    let string = |subset| {
        bits::ones(subset).fold(0, |string, bit| string ^ (Z << (2 * circuit.measured[bit])))
    };
    let subsets = 0..1 << circuit.measured.len();
    let mut weights: Vec<_> = subsets.map(|subset| coefficient(string(subset))).collect();
    for (bit, error) in circuit.readout.iter().enumerate() {
        for block in weights.chunks_exact_mut(2 << bit) {
            let (zeros, ones) = block.split_at_mut(1 << bit);
            for (zero, one) in zeros.iter_mut().zip(ones) {
                (*zero, *one) = ((*zero + *one) / 2.0, (*zero - *one) / 2.0);
            }
        }
        error.distort(&mut weights, bit);
    }
    weights.into_iter().map(|weight| weight.max(0.0)).collect()
}
