//! Tests of the public interface of `qmal`, and of the workspace's shape.

mod layers;
mod pipeline;
