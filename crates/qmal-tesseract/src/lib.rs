//! Evaluation of anything that implements [`Classifier`](qmal_core::Classifier), built to be hard
//! to fool yourself with. It depends on no learner.
//!
//! A protocol such as [`Holdout`] makes splits, and [`evaluate`] trains and scores on each. The
//! [`Evaluation`] gives every figure with a 95% interval, on all test rows and on those that
//! training did not contain. A [`Comparison`] is the paired difference of two evaluations.

mod splits;
pub mod statistics;

pub use splits::{
    Answered, Comparison, Evaluation, Holdout, KFold, Run, ScoreTable, Scores, evaluate,
};
