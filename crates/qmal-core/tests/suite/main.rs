//! Tests of the public interface of `qmal-core`.

mod audit;
mod features;
mod metrics;
mod novelty;
mod predictions;
mod split;
