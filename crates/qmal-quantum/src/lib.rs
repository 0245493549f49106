//! Quantum classifiers, simulated exactly, from shots, or with a device's noise.
//!
//! | Classifier | What it is |
//! |---|---|
//! | [`Qsvm`] | A support vector machine over the [`FidelityKernel`] of a [`FeatureMap`] |
//! | [`Vqc`] | A feature map and a trained circuit |
//! | [`HhlSvm`] | A least-squares SVM whose system the [`Hhl`] circuit solves |
//!
//! ```
//! use ndarray::array;
//! use qmal_core::{Classifier, Context, Dataset, Model};
//! use qmal_quantum::Qsvm;
//!
//! let data = Dataset::labelled(array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]], [0, 1, 1, 0])?;
//! let context = Context::default();
//! let model = Qsvm { c: Some(10.0), ..Qsvm::default() }.fit(&data, &context)?;
//! assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
//! # Ok::<(), qmal_core::Error>(())
//! ```

mod artificial;
mod bundle;
mod hhl;
mod kernel;
mod map;
mod measurement;
mod optimiser;
mod schema;
mod support;
mod vqc;

pub use artificial::ArtificialData;
pub use bundle::{Bundle, BundleCounts, BundleResult, Manifest};
pub use hhl::{Hhl, HhlSolution, HhlSolver, HhlSvm, HhlSvmModel};
pub use kernel::{
    Accelerator, Alignable, Aligned, AlignedQsvm, Alignment, AmplitudeKernel, AnyKernel, Backend,
    ChainEncoding, CompactGram, Diagnosis, FidelityKernel, KernelCache, KernelParameters,
    ProjectedKernel, Rows, ScaledRbf, Shape, Usage, accelerate, geometric_difference,
    nearest_positive_semidefinite, nearest_positive_semidefinite_with, target_alignment,
};
pub use map::{
    CircuitEncoding, CircuitKind, CircuitMap, Encoding, Entanglement, FeatureMap, PauliEncoding,
    Paulis, Phi, Term,
};
pub use measurement::Measurement;
pub use optimiser::{Minimiser, Minimum, Optimiser, StopReason};
pub use qmal_learn::svm::Kernel;
use qmal_learn::svm::{Svm, SvmModel};
use support::{checkpointed, share_out, vectorised};
pub use vqc::{Ansatz, AnsatzKind, EarlyStopping, Links, Readout, Vqc, VqcModel};

/// The quantum support vector machine: a classical solver over the [`FidelityKernel`].
pub type Qsvm = Svm<FidelityKernel>;

/// A fitted [`Qsvm`].
pub type QsvmModel = SvmModel<FidelityKernel>;

/// An exact way to simulate a kernel or a variational circuit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Whichever is estimated to be quicker.
    #[default]
    Automatic,
    /// Statevectors, for any circuit: O(2^qubits) a row or a pair.
    States,
    /// For gates between neighbours, in O(qubits): the [chain contraction](qmal_sim::chain) of a
    /// kernel with Z and ZZ terms, or the [matrix-product state](qmal_sim::mps) of a parity.
    /// On sparse or 0/1 rows, a kernel visits only the qubits near the features that differ.
    Chain,
    /// For a kernel of a fully entangled map, on features that share two values: a look-up by how
    /// many features each row has, and how many both have.
    Counts,
    /// For a kernel of a circuit with `c` gates between its low and its high qubits: the states of its
    /// [halves](qmal_sim::circuit::Halves), in O(4^c 2^(qubits / 2)) a pair.
    Halves,
    /// For any shallow circuit between near qubits, at any width: [matrix-product states](qmal_sim::mps),
    /// in O(qubits x bond^3) a pair. For a VQC it is the same as the chain.
    Mps,
}
