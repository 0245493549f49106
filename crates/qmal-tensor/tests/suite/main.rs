//! Tests of the public interface.

mod als;
mod apr;
mod inputs;
mod mttkrp;
mod reference;
mod rfot;
mod tensors;
mod tns;
