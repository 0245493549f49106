//! The choice between a statevector and a matrix-product state, and the work that both can do.

use std::str::FromStr;

use num_complex::Complex64;

use super::cone::light_cone;
use super::program::Program;
use super::{Simulator, branches};
use crate::circuit::check_values;
use crate::mps::{Limits, Mps};
use crate::{Circuit, Counts, Error, PauliSum, Plan, Real, Result, Statevector};

/// Up to this width, a statevector takes less time than preparing the gates for anything else.
const SMALL: usize = 16;
/// The time that a statevector takes for each amplitude: once, and for each gate.
const NANOSECONDS: (f64, f64) = (4.0, 0.05);
/// The least that a matrix-product state takes to draw one qubit of one outcome.
const NANOSECONDS_A_DRAW: f64 = 5.0;
/// The share of that time which a matrix-product state is given, and which is lost if it fails.
const TRIAL: f64 = 0.0625;

/// Both orders of the qubits are tried within this bond first, where a failure costs little.
const SMALL_BOND: usize = 32;

/// How a [`Simulator`] holds a state. It parses from one of its [`NAMES`](Self::NAMES).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// A matrix-product state while that is clearly cheaper, or if no statevector fits.
    #[default]
    Automatic,
    /// All `2^n` amplitudes.
    Statevector,
    /// A [matrix-product state](crate::mps).
    Mps,
}

impl Method {
    /// The name of each method.
    pub const NAMES: [&str; 3] = ["automatic", "statevector", "mps"];
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut named =
            Self::NAMES.into_iter().zip([Self::Automatic, Self::Statevector, Self::Mps]);
        let found = named.find(|pair| pair.0 == name).map(|pair| pair.1);
        found.ok_or_else(|| Error::NoSuchMethod { name: name.to_owned() })
    }
}

/// A result that truncation may have changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Truncated<V> {
    /// The result.
    pub value: V,
    /// The [truncation error](Mps::truncation_error) of the state. With measurements along the way it
    /// is the largest of any history, and for an overlap that of both states together.
    pub error: f64,
}

impl<V> Truncated<V> {
    fn exact(value: V) -> Self {
        Self { value, error: 0.0 }
    }
}

/// A [`Simulator`] whose results come with their truncation error; see [`Simulator::truncating`].
#[derive(Clone, Copy, Debug)]
pub struct Truncating<'a, T: Real> {
    pub(super) simulator: &'a Simulator<T>,
    pub(super) truncates: bool,
}

impl<T: Real> Truncating<'_, T> {
    /// As [`Simulator::mps`]. The state knows its own error.
    pub fn mps(&self, circuit: &Circuit, values: &[f64]) -> Result<Mps> {
        let circuit = circuit.unitary_part()?;
        let by_mps = |limits| {
            let value = self.mps_within(&circuit, values, limits)?;
            Ok(Truncated { error: value.truncation_error(), value })
        };
        Ok(in_either_order(self.limits(), &by_mps)?.value)
    }

    /// As [`Simulator::expectation`].
    pub fn expectation(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
    ) -> Result<Truncated<f64>> {
        let (circuit, observable) = light_cone(circuit, observable)?;
        let by_mps = |limits| {
            let state = self.mps_within(&circuit, values, limits)?;
            Ok(Truncated {
                value: state.expectation(&observable)?,
                error: state.truncation_error(),
            })
        };
        let by_statevector = || self.simulator.state(&circuit, values)?.expectation(&observable);
        self.choose((circuit.qubit_count(), circuit.instructions()?.len()), by_mps, by_statevector)
    }

    /// As [`Simulator::overlap`].
    pub fn overlap(&self, bra: &Circuit, ket: &Circuit) -> Result<Truncated<Complex64>> {
        let (bra, ket) = (bra.unitary_part()?, ket.unitary_part()?);
        if bra.qubit_count() != ket.qubit_count() {
            return Err(Error::QubitCount {
                expected: bra.qubit_count(),
                found: ket.qubit_count(),
            });
        }
        let (there_and_back, _) =
            ket.as_ref().clone().append(&bra.inverse()?).without_idle_qubits()?;
        let by_mps = |limits| {
            let (bra, ket) =
                (self.mps_within(&bra, &[], limits)?, self.mps_within(&ket, &[], limits)?);
            bra.inner_product_with_error(&ket).map(|(value, error)| Truncated { value, error })
        };
        let by_statevector = || {
            let state = self.simulator.state(&there_and_back, &[])?;
            let (re, im) = state.planes();
            Ok(Complex64::new(re[0].into(), im[0].into()))
        };
        let size = (there_and_back.qubit_count(), there_and_back.instructions()?.len());
        self.choose(size, by_mps, by_statevector)
    }

    /// As [`Simulator::sample`].
    pub fn sample(
        &self,
        circuit: &Circuit,
        values: &[f64],
        shots: u64,
    ) -> Result<Truncated<Counts>> {
        let (program, context) = (Program::new(circuit)?, &self.simulator.context);
        check_values(circuit.parameter_count(), values)?;
        let qubits = program.qubit_count;
        let by_mps = |mut limits: Limits| {
            // A statevector draws any number of shots in two passes, and a matrix-product state does not.
            limits.nanoseconds -= NANOSECONDS_A_DRAW * shots as f64 * qubits as f64;
            if limits.nanoseconds < 0.0 {
                return Err(Error::Bond { limit: 0 });
            }
            branches::sample(&program, Mps::zero(qubits, limits), values, shots, context)
        };
        let by_statevector = || {
            let state = Statevector::<T>::zero(qubits, context.budget())?;
            let plans =
                program.compiled(|gates| Plan::from_operations(qubits, values.len(), gates))?;
            Ok(branches::sample(&plans, state, values, shots, context)?.value)
        };
        self.choose((qubits, program.gate_count()), by_mps, by_statevector)
    }

    fn limits(&self) -> Limits {
        let Simulator { max_bond, context, .. } = self.simulator;
        let (max_bond, budget) = (max_bond.get(), context.budget());
        Limits {
            max_bond,
            truncates: self.truncates,
            keeps_order: false,
            budget,
            nanoseconds: f64::INFINITY,
        }
    }

    fn mps_within(&self, circuit: &Circuit, values: &[f64], limits: Limits) -> Result<Mps> {
        let operations = circuit.operations()?;
        check_values(circuit.parameter_count(), values)?;
        let mut state = Mps::zero(circuit.qubit_count(), limits);
        state.run(operations, values, (&self.simulator.context, true))?;
        state.settle(&|_| true)?;
        Ok(state)
    }

    /// The bonds cannot be foreseen, so a matrix-product state is tried, and given up as soon as the
    /// gates that are left would take it too long.
    fn choose<V>(
        &self,
        (qubits, gates): (usize, usize),
        by_mps: impl Fn(Limits) -> Result<Truncated<V>>,
        by_statevector: impl FnOnce() -> Result<V>,
    ) -> Result<Truncated<V>> {
        let (limits, by_mps) = (self.limits(), |limits| in_either_order(limits, &by_mps));
        match (self.simulator.method, Statevector::<T>::require_fit(qubits, limits.budget)) {
            (Method::Statevector, _) => {}
            (Method::Automatic, Err(Error::OverBudget(statevector))) => {
                return by_mps(limits).map_err(|error| match error {
                    Error::Bond { limit } => Error::NoMethod { statevector, limit },
                    other => other,
                });
            }
            (Method::Automatic, _) if !self.truncates => {
                let whole = (qubits as f64).exp2() * (NANOSECONDS.0 + NANOSECONDS.1 * gates as f64);
                match (qubits > SMALL)
                    .then(|| by_mps(Limits { nanoseconds: TRIAL * whole, ..limits }))
                {
                    None | Some(Err(Error::Bond { .. } | Error::OverBudget(_))) => {}
                    Some(result) => return result,
                }
            }
            _ => return by_mps(limits),
        }
        by_statevector().map(Truncated::exact)
    }
}

/// Qubits that follow the gates suit hubs and registers that meet late, and the natural order suits
/// lattices. The first exact result is taken, or else the one that truncation harmed less.
fn in_either_order<V>(
    limits: Limits,
    by_mps: &dyn Fn(Limits) -> Result<Truncated<V>>,
) -> Result<Truncated<V>> {
    let small = Limits { max_bond: SMALL_BOND, truncates: false, ..limits };
    let starts_small = limits.max_bond > SMALL_BOND && limits.nanoseconds.is_infinite();
    let mut best = Err(Error::Bond { limit: limits.max_bond });
    for round in starts_small.then_some(small).into_iter().chain([limits]) {
        for keeps_order in [false, true] {
            match by_mps(Limits { keeps_order, nanoseconds: round.nanoseconds / 2.0, ..round }) {
                Ok(found) if found.error == 0.0 => return Ok(found),
                Ok(found) if !matches!(best, Ok(Truncated { error, .. }) if error <= found.error) => {
                    best = Ok(found)
                }
                Ok(_) | Err(Error::Bond { .. }) => {}
                Err(other) => return Err(other),
            }
        }
    }
    best
}
