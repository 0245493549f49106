//! The simulator's tests, as one binary.

mod chain;
mod circuits;
mod naive;
mod openqasm;
mod random;
mod reference;
mod state;
