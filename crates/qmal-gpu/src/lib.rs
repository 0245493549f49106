//! Fidelity kernels on a GPU, in double precision, through CUDA or Vulkan.
//!
//! `Gpu` is an accelerator for `qmal-quantum` with two methods: statevectors, for any feature map,
//! and the chain contraction. The kernels are written once, in CubeCL, and compiled for the card when
//! they are first needed. Each is then checked against the CPU. On CUDA, cuBLAS multiplies the states.
//!
//! The crate is empty without its feature `cubecl`, which the feature `gpu` of `qmal` turns on.
#![cfg(feature = "cubecl")]

mod adapter;
mod buffers;
mod chain;
mod check;
mod client;
mod cuda;
mod device;
mod error;
mod gpu;
mod kernels;
mod program;
mod states;
mod tiles;
mod vulkan;

pub use error::GpuError;
pub use gpu::{Gpu, Limits};
