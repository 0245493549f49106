//! Tests of the public interface of `qmal-tesseract`.

mod constraints;
mod memoriser;
mod splits;
mod statistics;
mod timeline;
