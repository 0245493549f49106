//! The simulator's tests, as one binary.

mod chain;
mod circuits;
mod gradients;
mod measurement;
mod naive;
mod openqasm;
mod plan;
mod random;
mod reference;
mod simulator;
mod state;
