//! A state for each shot, with errors drawn at random.
//!
//! Qubits that no gate joins stay independent, so each group of joined qubits has a state of its own.

use std::collections::BTreeMap;

use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::steps::Step;
use super::{GateNoise, NoisyCircuit};
use crate::circuit::{Gate, OneQubit, Operation};
use crate::{Bits, Context, Counts, Plan, Result, Statevector};

pub(super) fn sample(
    circuit: &NoisyCircuit,
    values: &[f64],
    shots: u64,
    context: &Context,
) -> Result<Counts> {
    let (groups, budget) = (Groups::new(circuit), context.budget());
    groups.sizes.iter().try_for_each(|&size| Statevector::<f64>::require_fit(size, budget))?;
    let bytes: u128 = groups.sizes.iter().map(|&size| Statevector::<f64>::bytes(size)).sum();
    budget.require(format_args!("the states of {} noisy qubits", circuit.qubit_count), bytes)?;
    let plan = |gate: &Operation| {
        let size = gate.qubits().next().map_or(0, |qubit| groups.sizes[groups.places[qubit].0]);
        Plan::from_operations(size, values.len(), [&gate.moved_by(&|qubit| groups.places[qubit].1)])
    };
    let on_each = |gate| {
        let plans = (0..circuit.qubit_count).map(|qubit| plan(&Gate::OneQubit(gate, qubit).into()));
        plans.collect::<Result<Vec<_>>>()
    };
    let plans = Plans {
        gates: circuit.gates.iter().map(|(gate, _)| plan(gate)).collect::<Result<_>>()?,
        flips: on_each(OneQubit::X)?,
        signs: on_each(OneQubit::Z)?,
    };

    let task = context.task("trajectories", shots as usize);
    let workers = (budget.as_bytes() / bytes.max(1) as usize).min(rayon::current_num_threads());
    let worker = |first: usize| {
        let states = groups.sizes.iter().map(|&size| Statevector::zero(size, budget));
        let mut states = states.collect::<Result<Vec<_>>>()?;
        let mut outcomes = BTreeMap::new();
        for shot in (first..shots as usize).step_by(workers) {
            states.iter_mut().for_each(Statevector::reset);
            let (memory, rng) = (Bits::default(), &mut context.seed().nth(shot).rng());
            let (places, states) = (&groups.places[..], &mut states[..]);
            let mut shot = Shot { circuit, values, places, plans: &plans, states, memory, rng };
            shot.run(&circuit.steps)?;
            *outcomes.entry(shot.memory).or_insert(0) += 1;
            task.advance(1)?;
        }
        Ok(outcomes)
    };
    let outcomes: Vec<_> = (0..workers).into_par_iter().map(worker).collect::<Result<_>>()?;
    Ok(Counts::new(circuit.bit_count, outcomes.into_iter().flatten()))
}

/// The sets of qubits that gates join.
struct Groups {
    sizes: Vec<usize>,
    /// Each qubit's group, and its position there.
    places: Vec<(usize, usize)>,
}

impl Groups {
    fn new(circuit: &NoisyCircuit) -> Self {
        // Each qubit points to a lower one of its group, or to itself.
        let mut lower = Vec::from_iter(0..circuit.qubit_count);
        for (gate, _) in &circuit.gates {
            let mut lowest = |mut qubit: usize| {
                while lower[qubit] != qubit {
                    lower[qubit] = lower[lower[qubit]];
                    qubit = lower[qubit];
                }
                qubit
            };
            let roots = Vec::from_iter(gate.qubits().map(&mut lowest));
            let least = roots.iter().copied().min().unwrap_or(0);
            roots.into_iter().for_each(|root| lower[root] = least);
        }
        let mut groups = Self { sizes: Vec::new(), places: Vec::new() };
        for lower in lower {
            let group = groups.places.get(lower).map_or(groups.sizes.len(), |place| place.0);
            groups.sizes.resize(groups.sizes.len().max(group + 1), 0);
            groups.places.push((group, groups.sizes[group]));
            groups.sizes[group] += 1;
        }
        groups
    }
}

/// Each acts on the state of its qubits' group.
struct Plans {
    gates: Vec<Plan>,
    /// X and Z on each qubit.
    flips: Vec<Plan>,
    signs: Vec<Plan>,
}

struct Shot<'a> {
    circuit: &'a NoisyCircuit,
    values: &'a [f64],
    places: &'a [(usize, usize)],
    plans: &'a Plans,
    states: &'a mut [Statevector],
    memory: Bits,
    rng: &'a mut dyn Rng,
}

impl Shot<'_> {
    fn run(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            match *step {
                Step::Gate(position) => {
                    let (gate, noise) = &self.circuit.gates[position];
                    self.apply(&self.plans.gates[position], gate.qubits().next().unwrap_or(0))?;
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
                self.apply(&self.plans.flips[qubit], qubit)?;
            }
            if (digit & 2 == 2) != self.happens(relaxation.dephasing) {
                self.apply(&self.plans.signs[qubit], qubit)?;
            }
            if relaxation.damping > 0.0 {
                self.damp(qubit, relaxation.damping)?;
            }
        }
        Ok(())
    }

    /// Applies one of the Kraus operators `sqrt(g) |0><1|` and `diag(1, sqrt(1 - g))`.
    fn damp(&mut self, qubit: usize, damping: f64) -> Result<()> {
        if self.detect(qubit, damping)? {
            self.apply(&self.plans.flips[qubit], qubit)
        } else {
            Ok(())
        }
    }

    /// Looks for a 1 with a detector that finds it by the chance `strength`, and says whether it did.
    fn detect(&mut self, qubit: usize, strength: f64) -> Result<bool> {
        let ((group, place), draw) = (self.places[qubit], self.rng.random::<f64>());
        let (mut kept, mut is_found) = ([1.0, (1.0 - strength).max(0.0)], false);
        // Most draws miss whatever the state is. Its length is then put right at a later one.
        if draw < strength {
            let weights = self.states[group].marginal(&[place])?;
            is_found = draw * (weights[0] + weights[1]) < strength * weights[1];
            kept = if is_found { [0.0, 1.0] } else { kept };
            kept = kept.map(|share| share / (kept[0] * weights[0] + kept[1] * weights[1]));
        }
        let ((re, im), factors) = (self.states[group].planes_mut(), kept.map(f64::sqrt));
        let runs = [re, im].into_iter().flat_map(|plane| plane.chunks_mut(1 << place).enumerate());
        for (number, run) in runs.filter(|(number, _)| factors[number % 2] != 1.0) {
            run.iter_mut().for_each(|value| *value *= factors[number % 2]);
        }
        Ok(is_found)
    }

    fn apply(&mut self, plan: &Plan, qubit: usize) -> Result<()> {
        plan.run(&mut self.states[self.places[qubit].0], self.values)
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.rng.random::<f64>() < chance
    }
}
