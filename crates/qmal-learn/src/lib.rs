//! Classical learners: the baselines, and the solver behind the quantum support vector machine.

pub mod clustering;
pub mod svm;
pub mod trees;
