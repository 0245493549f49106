//! A state for each shot, with errors drawn at random.

use std::collections::BTreeMap;

use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::steps::Step;
use super::{GateNoise, NoisyCircuit};
use crate::circuit::{Gate, OneQubit, Operation};
use crate::mps::{Limits, Mps};
use crate::simulator::State;
use crate::{Bits, Context, Counts, Error, MemoryBudget, Plan, Result, Simulator, Statevector};

/// The time that a noisy gate takes for each amplitude of a statevector.
const NANOSECONDS: f64 = 2.0;

/// The shots run on matrix-product states, unless the first shows that statevectors are quicker.
pub(super) fn sample(
    circuit: &NoisyCircuit,
    values: &[f64],
    shots: u64,
    context: &Context,
) -> Result<Counts> {
    let (qubits, budget) = (circuit.qubit_count, context.budget());
    let fits = Statevector::<f64>::require_fit(qubits, budget).is_ok();
    if qubits > NoisyCircuit::MAX_EXACT_QUBITS || !fits {
        let runner = Runner::<Mps>::new(circuit, values, context, |gate| Ok(vec![gate.clone()]))?;
        let zero = |budget, nanoseconds| {
            let max_bond = <Simulator>::MAX_BOND.get();
            Mps::zero(
                qubits,
                Limits { max_bond, truncates: false, keeps_order: false, budget, nanoseconds },
            )
        };
        let rival = NANOSECONDS * circuit.gates.len() as f64 * (qubits as f64).exp2();
        if !fits || runner.shot(&mut zero(budget, rival), 0).is_ok() {
            let workers = rayon::current_num_threads();
            let share = MemoryBudget::bytes(budget.as_bytes() / workers);
            let is_too_large =
                |counts: &_| matches!(counts, Err(Error::OverBudget(_) | Error::Bond { .. }));
            let mut counts = runner.counts(shots, workers, || Ok(zero(share, f64::INFINITY)));
            // Whether it runs must not depend on the number of threads.
            if is_too_large(&counts) && workers > 1 {
                counts = runner.counts(shots, 1, || Ok(zero(budget, f64::INFINITY)));
            }
            if !(fits && is_too_large(&counts)) {
                return counts;
            }
        }
    }
    let plan = |gate: &Operation| Plan::from_operations(qubits, values.len(), [gate]);
    let fitting = budget.as_bytes() / Statevector::<f64>::bytes(qubits) as usize;
    let workers = fitting.min(rayon::current_num_threads());
    let runner = Runner::<Statevector>::new(circuit, values, context, plan)?;
    runner.counts(shots, workers, || Statevector::zero(qubits, budget))
}

struct Runner<'a, S: State> {
    circuit: &'a NoisyCircuit,
    values: &'a [f64],
    context: &'a Context,
    gates: Vec<S::Gates>,
    /// X and Z on each qubit.
    flips: Vec<S::Gates>,
    signs: Vec<S::Gates>,
}

impl<'a, S: State> Runner<'a, S> {
    fn new(
        circuit: &'a NoisyCircuit,
        values: &'a [f64],
        context: &'a Context,
        compile: impl Fn(&Operation) -> Result<S::Gates>,
    ) -> Result<Self> {
        let on_each = |gate| {
            let qubits = 0..circuit.qubit_count;
            qubits.map(|qubit| compile(&Gate::OneQubit(gate, qubit).into())).collect::<Result<_>>()
        };
        let gates = circuit.gates.iter().map(|(gate, _)| compile(gate)).collect::<Result<_>>()?;
        let (flips, signs) = (on_each(OneQubit::X)?, on_each(OneQubit::Z)?);
        Ok(Self { circuit, values, context, gates, flips, signs })
    }

    fn counts(
        &self,
        shots: u64,
        workers: usize,
        zero: impl Fn() -> Result<S> + Sync,
    ) -> Result<Counts> {
        let task = self.context.task("trajectories", shots as usize);
        let worker = |first: usize| {
            let (mut state, mut outcomes) = (zero()?, BTreeMap::new());
            for number in (first..shots as usize).step_by(workers) {
                *outcomes.entry(self.shot(&mut state, number)?).or_insert(0) += 1;
                task.advance(1)?;
            }
            Ok(outcomes)
        };
        let outcomes: Vec<_> = (0..workers).into_par_iter().map(worker).collect::<Result<_>>()?;
        Ok(Counts::new(self.circuit.bit_count, outcomes.into_iter().flatten()))
    }

    /// The classical bits after the shot of this number.
    fn shot(&self, state: &mut S, number: usize) -> Result<Bits> {
        state.restart();
        let rng = &mut self.context.seed().nth(number).rng();
        let mut shot = Shot { runner: self, state, memory: Bits::default(), rng };
        shot.run(&self.circuit.steps).and(Ok(shot.memory))
    }
}

struct Shot<'a, S: State> {
    runner: &'a Runner<'a, S>,
    state: &'a mut S,
    memory: Bits,
    rng: &'a mut dyn Rng,
}

impl<S: State> Shot<'_, S> {
    fn run(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            match *step {
                Step::Gate(position) => {
                    let (gate, noise) = &self.runner.circuit.gates[position];
                    self.apply(&self.runner.gates[position])?;
                    self.disturb(gate, noise)?;
                }
                Step::Measure { qubit, bit, error } => {
                    let truth = self.detect(qubit, 1.0)?;
                    let chance = if truth { error.zero_for_one } else { error.one_for_zero };
                    let is_misread = self.happens(chance);
                    self.memory.set(bit, truth != is_misread);
                }
                Step::Reset(qubit) => self.damp(qubit, 1.0)?,
                Step::If(ref condition, ref arms) => {
                    self.run(&arms[usize::from(!condition.holds(&self.memory))])?;
                }
            }
        }
        Ok(())
    }

    fn disturb(&mut self, gate: &Operation, noise: &GateNoise) -> Result<()> {
        let strings = 1..1 << (2 * noise.relaxation.len());
        let string =
            if self.happens(noise.pauli_error()) { self.rng.random_range(strings) } else { 0 };
        for (place, (qubit, relaxation)) in gate.qubits().zip(&noise.relaxation).enumerate() {
            let digit: u32 = string >> (2 * place);
            if digit & 1 == 1 {
                self.apply(&self.runner.flips[qubit])?;
            }
            if (digit & 2 == 2) != self.happens(relaxation.dephasing) {
                self.apply(&self.runner.signs[qubit])?;
            }
            if relaxation.damping > 0.0 {
                self.damp(qubit, relaxation.damping)?;
            }
        }
        Ok(())
    }

    /// Applies one of the Kraus operators `sqrt(g) |0><1|` and `diag(1, sqrt(1 - g))`.
    fn damp(&mut self, qubit: usize, damping: f64) -> Result<()> {
        if self.detect(qubit, damping)? { self.apply(&self.runner.flips[qubit]) } else { Ok(()) }
    }

    /// Looks for a 1 with a detector that finds it by the chance `strength`, and says whether it did.
    fn detect(&mut self, qubit: usize, strength: f64) -> Result<bool> {
        let chances = self.state.chances(qubit)?;
        let is_found = self.happens(strength * chances[1] / (chances[0] + chances[1]));
        if is_found || strength >= 1.0 {
            self.state.collapse(qubit, is_found, chances[usize::from(is_found)])?;
        } else {
            let missed = chances[0] + (1.0 - strength) * chances[1];
            self.state.scale(qubit, [1.0, 1.0 - strength].map(|kept| (kept / missed).sqrt()))?;
        }
        Ok(is_found)
    }

    fn apply(&mut self, gates: &S::Gates) -> Result<()> {
        self.state.apply(gates, self.runner.values, (self.runner.context, false))
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.rng.random::<f64>() < chance
    }
}
