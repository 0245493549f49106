//! The simulator's tests, as one binary.

mod circuits;
mod naive;
mod random;
mod state;
