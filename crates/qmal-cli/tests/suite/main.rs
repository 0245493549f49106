//! The real binary, driven as a user would.

mod evaluate;
mod kernel;
mod real_data;
mod decompose;
mod sandbox;
mod simulate;
mod train_and_predict;
