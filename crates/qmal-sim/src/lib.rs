//! Quantum circuits and a fast statevector simulator.
//!
//! Bit order, gate matrices and global phases are Qiskit's: qubit `k` is bit `k` of an index.

mod bits;
pub mod chain;
pub mod circuit;
mod error;
pub mod gradient;
mod kernels;
mod measure;
mod pauli;
mod plan;
pub mod qasm;
mod real;
mod simulator;
mod state;

pub use circuit::{Angle, Circuit, Parameter};
pub use error::{Error, Result};
pub use kernels::SimdLevel;
pub use measure::Counts;
pub use num_complex::{Complex32, Complex64};
pub use pauli::{Pauli, PauliString, PauliSum};
pub use plan::{Plan, Tuning};
pub use qmal_runtime::{Context, MemoryBudget, Seed};
pub use real::Real;
pub use simulator::Simulator;
pub use state::{Buffer, Statevector, ZEvolution};
