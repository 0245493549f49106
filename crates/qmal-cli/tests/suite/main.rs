//! The real binary, driven as a user would.

mod audit;
mod backend;
mod circuit_maps;
mod compare;
mod decompose;
mod evaluate;
mod extract;
mod features;
mod files;
mod kernel;
mod learning;
mod new_rows;
mod quantum;
mod real_data;
mod rfot;
mod sandbox;
mod score;
mod service;
mod settings;
mod simulate;
mod timelines;
mod train_and_predict;
