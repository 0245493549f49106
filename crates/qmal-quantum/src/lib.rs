//! Quantum classifiers on an exact simulation: Havlicek's [`FeatureMap`], its [`FidelityKernel`],
//! and the support vector machine over that kernel, [`Qsvm`].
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

mod kernel;
mod map;

pub use kernel::{FidelityKernel, Method};
pub use map::{Entanglement, FeatureMap, Paulis, Phi};
pub use qmal_learn::svm::Kernel;
use qmal_learn::svm::{Svm, SvmModel};

/// The quantum support vector machine: a classical solver over the [`FidelityKernel`].
pub type Qsvm = Svm<FidelityKernel>;

/// A fitted [`Qsvm`].
pub type QsvmModel = SvmModel<FidelityKernel>;

/// The simulator's error as qmal's, with cancellation and the budget still recognisable.
fn from_simulator(error: qmal_sim::Error) -> qmal_core::Error {
    match error {
        qmal_sim::Error::Cancelled(cancelled) => cancelled.into(),
        qmal_sim::Error::OverBudget(refusal) => refusal.into(),
        other => qmal_core::Error::other(other),
    }
}
