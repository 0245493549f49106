//! The simulator's tests, as one binary.

mod chain;
mod circuits;
mod device;
mod gradients;
mod measurement;
mod mps;
mod naive;
mod noise;
mod openqasm;
mod openqasm3;
mod plan;
mod random;
mod reference;
mod simulator;
mod state;
mod templates;
