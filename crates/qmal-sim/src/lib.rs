//! Quantum circuits and a fast simulator, by statevectors and by [matrix-product states](mps).
//!
//! Bit order, gate matrices and global phases are Qiskit's: qubit `k` is bit `k` of an index.
//!
//! Build a [`Circuit`] or read one with [`qasm`], and run it with a [`Simulator`]. To run one
//! circuit at many parameter values, compile it to a [`Plan`] and keep a [`Statevector`].
//!
//! ```
//! use qmal_sim::{Circuit, Simulator};
//!
//! let mut circuit = Circuit::new(2);
//! let theta = circuit.parameter();
//! circuit.ry(theta, 0).cx(0, 1);
//!
//! let gradient = Simulator::default().gradient(&circuit, &[0.3], &"XX".parse()?)?;
//! assert!((gradient.value - 0.3f64.sin()).abs() < 1e-12);
//! assert!((gradient.derivatives[0] - 0.3f64.cos()).abs() < 1e-12);
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod bits;
pub mod chain;
pub mod circuit;
pub mod device;
mod error;
pub mod gradient;
mod kernels;
mod measure;
pub mod mps;
pub mod noise;
mod pauli;
mod plan;
pub mod qasm;
mod real;
mod schema;
mod simulator;
mod state;

pub use bits::Bits;
pub use circuit::{Angle, Circuit, Expression, Parameter, Template};
pub use error::{Error, Result};
pub use kernels::SimdLevel;
pub use measure::Counts;
pub use num_complex::{Complex32, Complex64};
pub use pauli::{Pauli, PauliString, PauliSum};
pub use plan::{Plan, Tuning};
pub use qmal_runtime::{Context, MemoryBudget, Seed};
pub use real::Real;
pub use simulator::{Method, Simulator, Truncated, Truncating};
pub use state::{Buffer, Statevector, ZEvolution};
