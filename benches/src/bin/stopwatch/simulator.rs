//! qmal's side of `benches/peers/simulators.py`.

use std::path::PathBuf;

use qmal_sim::{Circuit, MemoryBudget, PauliString, PauliSum, Plan, Real, Statevector, qasm};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{Result, best_seconds};

/// Plans a circuit, allocates a state, runs the plan, and takes the mean of Z on all qubits.
#[derive(clap::Args)]
pub(crate) struct Job {
    /// The OpenQASM 2 file. Reading it is not timed.
    circuit: PathBuf,
    repeats: usize,
    /// Work in f32.
    #[arg(long)]
    single: bool,
    /// Time only the run, on a state with no zeros to skip, and one plain pass over that state.
    #[arg(long)]
    limits: bool,
}

impl Job {
    pub(crate) fn run(&self) -> Result<Value> {
        let circuit = qasm::parse(&std::fs::read_to_string(&self.circuit)?)?;
        match (self.limits, self.single) {
            (false, false) => self.whole::<f64>(&circuit),
            (false, true) => self.whole::<f32>(&circuit),
            (true, false) => self.limits::<f64>(&circuit),
            (true, true) => self.limits::<f32>(&circuit),
        }
    }

    fn whole<T: Real>(&self, circuit: &Circuit) -> Result<Value> {
        let qubits = (0..circuit.qubit_count()).fold(0, |mask, qubit| mask | 1 << qubit);
        let parity = PauliSum::from_iter([(1.0, PauliString::from_masks(0, qubits))]);
        let (seconds, parity) = best_seconds(self.repeats, || {
            let mut state = Statevector::<T>::zero(circuit.qubit_count(), MemoryBudget::default())?;
            Plan::new(circuit)?.run(&mut state, &[])?;
            Ok(state.expectation(&parity)?)
        })?;
        Ok(json!({ "seconds": seconds, "parity": parity }))
    }

    fn limits<T: Real>(&self, circuit: &Circuit) -> Result<Value> {
        let plan = Plan::<T>::new(circuit)?;
        let mut state = Statevector::zero(circuit.qubit_count(), MemoryBudget::default())?;
        state.apply_hadamard_layer();
        let (seconds, ()) = best_seconds(self.repeats, || Ok(plan.run(&mut state, &[])?))?;
        let (re, im) = state.planes_mut();
        let (pass_seconds, ()) = best_seconds(5, || {
            let blocks = re.par_chunks_mut(1 << 14).chain(im.par_chunks_mut(1 << 14));
            blocks.for_each(|block| block.iter_mut().for_each(|number| *number = -*number));
            Ok(())
        })?;
        Ok(json!({
            "seconds": seconds,
            "pass_seconds": pass_seconds,
            "stages": plan.stage_count(),
            "products": plan.products_per_amplitude(),
        }))
    }
}
