//! Tests of the public interface.

mod als;
mod apr;
mod inputs;
mod mttkrp;
mod reference;
mod tensors;
mod tns;
