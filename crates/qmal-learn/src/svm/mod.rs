//! Support vector machines over any [`Kernel`]: the classifier [`Svm`], and its solver [`Smo`] for
//! a Gram matrix of the user's own.

mod class_blocks;
mod classifier;
mod combine;
pub(crate) mod decision;
mod folds;
mod kernel;
mod landmarks;
pub(crate) mod least_squares;
mod model;
mod one_class;
mod solver;
mod training;

pub use classifier::{C_CANDIDATES, ClassWeights, Svm};
pub(crate) use combine::vectorised;
pub use decision::Machine;
pub use kernel::{GramParts, KERNEL_CANDIDATES, Kernel, Polynomial, Rbf, block_of, by_blocks};
pub use least_squares::{LsSvm, LsSvmModel, LsSystem};
pub use model::{SvmModel, TrainingGram};
pub use one_class::{OneClassModel, OneClassSvm};
pub use solver::{Smo, Solution, StopReason};
