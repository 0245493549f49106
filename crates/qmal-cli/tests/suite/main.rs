//! The real binary, driven as a user would.

mod sandbox;
mod train_and_predict;
