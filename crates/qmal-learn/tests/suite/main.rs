//! Tests of the learners through their public interface.
mod clustering;
mod trees;
mod svm;
