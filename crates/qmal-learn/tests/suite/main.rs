//! Tests of the learners through their public interface.
mod clustering;
mod linear;
mod neighbours;
mod svm;
mod trees;
