//! Tests of the public interface of `qmal-tesseract`.

mod memoriser;
mod splits;
mod statistics;
