//! Tests of the learners through their public interface.
mod clustering;
mod svm;
mod trees;
