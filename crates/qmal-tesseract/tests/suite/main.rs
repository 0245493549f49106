//! Tests of the public interface of `qmal-tesseract`.

mod constraints;
mod memoriser;
#[cfg(feature = "report")]
mod report;
mod splits;
mod statistics;
mod timeline;
