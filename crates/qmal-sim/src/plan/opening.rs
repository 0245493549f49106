//! A shortcut from `|0...0>`: a circuit's first gates run on its two [`Halves`].
//!
//! While only `c` gates have crossed a cut, the state is a sum of `2^c` products of small states. All
//! gates that need no further crossing cost next to nothing there, and one matrix product then writes
//! the whole state.

use super::step::Footprint;
use super::{Plan, Stage, Tuning};
use crate::circuit::{Halves, Operation};
use crate::{Real, Result, Statevector, bits};

/// Below this width, looking for an opening takes longer than it saves.
const LEAST_QUBITS: usize = 20;
/// The widest half, path qubits included, which keeps both within 8 MiB.
const MAX_HALF_QUBITS: usize = 18;
/// One more would make the product cost more than the gates that it stands for.
const MAX_PATH_QUBITS: usize = 7;
/// How many gates may belong to an opening, which keeps planning linear in the length of a circuit.
const HORIZON: usize = 4096;

// Times, in multiplications for each amplitude.
/// One pass over the state in memory.
const STAGE: f64 = 30.0;
/// One path of the product, whose multiplications run at twice the rate of a plan's.
const PATH: f64 = 2.0;
/// A gate that mixes basis states, with its share of phases and stages, and one that exchanges them.
const GATES: (f64, f64) = (5.0, 1.0);

#[derive(Clone, Debug)]
pub(super) struct Opening<T: Real> {
    cut: usize,
    halves: [Plan<T>; 2],
    /// The gates that are left, for the whole state.
    pub(super) rest: Plan<T>,
}

impl<T: Real> Opening<T> {
    /// The best opening of the `operations` of `whole`, if it is estimated to save time.
    pub(super) fn new(whole: &Plan<T>, operations: &[&Operation], tuning: Tuning) -> Option<Self> {
        let size @ (width, _) = (whole.qubit_count, whole.parameter_count);
        (LEAST_QUBITS..=2 * MAX_HALF_QUBITS).contains(&width).then_some(())?;
        let ahead =
            Vec::from_iter(operations.iter().take(HORIZON).map(|&gate| (gate, footprint(gate))));
        let choices = (width / 2 - 1..=width / 2 + 2)
            .flat_map(|cut| (0..=MAX_PATH_QUBITS).map(move |path_qubits| (cut, path_qubits)))
            .filter(|&(cut, path_qubits)| cut.max(width - cut) + path_qubits <= MAX_HALF_QUBITS);
        let choices =
            choices.map(|(cut, path_qubits)| Choice::new(&ahead, width, cut, path_qubits));
        let best = choices.filter(|choice| choice.saved > choice.cost);
        let Choice { cut, is_early, flipped, cost, .. } =
            best.max_by(|a, b| (a.saved - a.cost).total_cmp(&(b.saved - b.cost)))?;

        let [early, late] = [true, false].map(|wanted| {
            let kept =
                (0..operations.len()).filter(|&at| (is_early.get(at) == Some(&true)) == wanted);
            Vec::from_iter(kept.map(|at| operations[at]))
        });
        let rest = Plan::in_stages(size, &late, tuning);
        (cost + time(&rest, flipped) < time(whole, 0)).then_some(())?;
        let [low, high] =
            Halves::at(cut, size, &early)?.circuits.map(|half| Plan::tuned(&half, tuning).ok());
        Some(Self { cut, halves: [low?, high?], rest })
    }

    /// Applies the early gates to `state`, which is a multiple of `|0...0>`.
    pub(super) fn run(&self, state: &mut Statevector<T>, values: &[f64]) -> Result<()> {
        let run = |plan: &Plan<T>| {
            let mut half = Statevector::allocate(plan.qubit_count);
            plan.run(&mut half, values).map(|()| half)
        };
        let halves = [run(&self.halves[0])?, run(&self.halves[1])?];
        state.multiply_out(&*T::kernels(self.rest.simd), halves, self.cut);
        Ok(())
    }
}

/// The gates that can run first, with a limit on those that cross a cut.
struct Choice {
    cut: usize,
    is_early: Vec<bool>,
    /// The qubits that may be 1 afterwards.
    flipped: u64,
    /// The time that they would take on the whole state, and that they take on the halves.
    saved: f64,
    cost: f64,
}

impl Choice {
    fn new(
        gates: &[(&Operation, Footprint)],
        width: usize,
        cut: usize,
        path_qubits: usize,
    ) -> Self {
        let (mut skipped, mut crossed, mut flipped, mut saved) = (Footprint::default(), 0, 0, 0.0);
        let is_early = gates.iter().map(|&(operation, footprint)| {
            let crosses =
                footprint.qubits() & bits::lowest(cut) != 0 && footprint.qubits() >> cut != 0;
            if footprint.conflicts_with(skipped)
                || crosses && (crossed == path_qubits || !Halves::can_split(operation, cut, width))
            {
                skipped.add(footprint);
                return false;
            }
            // A plan skips the amplitudes that are still zero, so a qubit's first gate is cheap anyway.
            if footprint.flips & flipped != 0 {
                saved += if operation.gate.is_permutation() { GATES.1 } else { GATES.0 };
            }
            (crossed, flipped) = (crossed + usize::from(crosses), flipped | footprint.flips);
            true
        });
        let is_early = is_early.collect();
        let paths = (crossed as f64).exp2();
        let share = paths / (cut.min(width - cut) as f64).exp2();
        Self { cut, is_early, flipped, saved, cost: STAGE / 2.0 + PATH * paths + share * saved }
    }
}

fn footprint(operation: &Operation) -> Footprint {
    let flips = if operation.gate.is_diagonal() { 0 } else { bits::of(operation.gate.targets()) };
    Footprint { flips, reads: bits::of(operation.qubits()) & !flips }
}

/// The time of a plan's stages, on a state in which only the qubits of `support` may be 1.
fn time<T: Real>(plan: &Plan<T>, mut support: u64) -> f64 {
    let of_stage = |stage: &Stage| {
        let (held, flipped) = match stage {
            Stage::Tiled(program) => (program.tile, program.flipped),
            Stage::Wide(matrix) => (0, bits::of(matrix.targets.iter().copied())),
        };
        support |= flipped;
        let zeros = plan.qubit_count as i32 - (support | held).count_ones() as i32;
        (STAGE + stage.products()) * 0.5_f64.powi(zeros)
    };
    plan.stages.iter().map(of_stage).sum()
}
