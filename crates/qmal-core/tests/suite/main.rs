//! Tests of the public interface of `qmal-core`.

mod features;
mod metrics;
mod split;
