//! The linear solver of Harrow, Hassidim and Lloyd, and the least-squares SVM on top of it.

mod solver;
mod spectrum;
mod svm;

pub use self::solver::{Hhl, HhlSolution, HhlSolver};
pub use self::svm::{HhlSvm, HhlSvmModel};
