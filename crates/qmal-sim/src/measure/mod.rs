//! What can be read from a state: probabilities, samples, expectations and collapse.

mod collapse;
mod counts;
mod expectation;
mod npy;
mod probabilities;
mod sampling;

pub use counts::Counts;
pub(crate) use sampling::binomial;
