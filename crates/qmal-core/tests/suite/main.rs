//! Tests of the public interface of `qmal-core`.

mod active;
mod audit;
mod drift;
mod features;
mod metrics;
mod novelty;
mod predictions;
mod split;
