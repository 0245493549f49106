//! One statevector for each shot, with errors drawn at random.

use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::{GateNoise, NoisyCircuit};
use crate::circuit::{Gate, OneQubit, Operation};
use crate::{Context, Counts, Plan, Result, Statevector, bits};

pub(super) fn sample(
    circuit: &NoisyCircuit,
    values: &[f64],
    shots: u64,
    context: &Context,
) -> Result<Counts> {
    let (qubit_count, budget) = (circuit.qubit_count, context.budget());
    Statevector::<f64>::require_fit(qubit_count, budget)?;
    let plan = |gate: &Operation| Plan::from_operations(qubit_count, values.len(), [gate]);
    let on_each = |gate| {
        let plans = (0..qubit_count).map(|qubit| plan(&Gate::OneQubit(gate, qubit).into()));
        plans.collect::<Result<Vec<_>>>()
    };
    let runner = Runner {
        gates: circuit.gates.iter().map(|(gate, _)| plan(gate)).collect::<Result<_>>()?,
        flips: on_each(OneQubit::X)?,
        signs: on_each(OneQubit::Z)?,
        circuit,
        values,
    };

    let task = context.task("trajectories", shots as usize);
    let fitting = budget.as_bytes() / Statevector::<f64>::bytes(qubit_count) as usize;
    let workers = fitting.min(rayon::current_num_threads());
    let worker = |first: usize| {
        let mut state = Statevector::zero(qubit_count, budget)?;
        let mut outcomes = std::collections::BTreeMap::new();
        for shot in (first..shots as usize).step_by(workers) {
            let outcome = runner.shot(&mut state, &mut context.seed().nth(shot).rng())?;
            *outcomes.entry(outcome).or_insert(0) += 1;
            task.advance(1)?;
        }
        Ok(outcomes)
    };
    let outcomes: Vec<_> = (0..workers).into_par_iter().map(worker).collect::<Result<_>>()?;
    Ok(Counts::new(circuit.measured.len(), outcomes.into_iter().flatten()))
}

struct Runner<'a> {
    circuit: &'a NoisyCircuit,
    values: &'a [f64],
    gates: Vec<Plan>,
    /// X and Z on each qubit.
    flips: Vec<Plan>,
    signs: Vec<Plan>,
}

impl Runner<'_> {
    fn shot(&self, state: &mut Statevector, rng: &mut impl Rng) -> Result<u64> {
        state.reset();
        for (plan, (gate, noise)) in self.gates.iter().zip(&self.circuit.gates) {
            plan.run(state, self.values)?;
            self.disturb(state, gate, noise, rng)?;
        }
        let drawn = state.draw(1, rng.random::<u64>().into())?.pop();
        let truth = bits::gather(drawn.map_or(0, |(index, _)| index), &self.circuit.measured);
        let misread = self.circuit.readout.iter().enumerate().filter(|(bit, error)| {
            let chance =
                if truth >> bit & 1 == 0 { error.one_for_zero } else { error.zero_for_one };
            rng.random::<f64>() < chance
        });
        Ok(truth ^ bits::of(misread.map(|(bit, _)| bit)))
    }

    fn disturb(
        &self,
        state: &mut Statevector,
        gate: &Operation,
        noise: &GateNoise,
        rng: &mut impl Rng,
    ) -> Result<()> {
        let is_hit = rng.random::<f64>() < noise.pauli_error();
        let string =
            if is_hit { rng.random_range(1..1 << (2 * noise.relaxation.len())) } else { 0 };
        for (place, (qubit, relaxation)) in gate.qubits().zip(&noise.relaxation).enumerate() {
            let digit: u32 = string >> (2 * place);
            if digit & 1 == 1 {
                self.flips[qubit].run(state, self.values)?;
            }
            if (digit & 2 == 2) != (rng.random::<f64>() < relaxation.dephasing) {
                self.signs[qubit].run(state, self.values)?;
            }
            if relaxation.damping > 0.0 {
                self.damp(state, qubit, relaxation.damping, rng)?;
            }
        }
        Ok(())
    }

    /// Applies one of the Kraus operators `sqrt(g) |0><1|` and `diag(1, sqrt(1 - g))`.
    fn damp(
        &self,
        state: &mut Statevector,
        qubit: usize,
        damping: f64,
        rng: &mut impl Rng,
    ) -> Result<()> {
        let decay = damping * state.marginal(&[qubit])?[1];
        if rng.random::<f64>() < decay {
            state.postselect(&[qubit], 1)?;
            return self.flips[qubit].run(state, self.values);
        }
        let factors = [1.0, (1.0 - damping).max(0.0)].map(|kept| (kept / (1.0 - decay)).sqrt());
        let (re, im) = state.planes_mut();
        for plane in [re, im] {
            for (index, value) in plane.iter_mut().enumerate() {
                *value *= factors[index >> qubit & 1];
            }
        }
        Ok(())
    }
}
