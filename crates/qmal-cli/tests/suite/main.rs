//! The real binary, driven as a user would.

mod decompose;
mod evaluate;
mod features;
mod kernel;
mod quantum;
mod real_data;
mod sandbox;
mod simulate;
mod train_and_predict;
