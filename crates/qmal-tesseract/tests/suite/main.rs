//! Tests of the public interface of `qmal-tesseract`.

mod constraints;
mod memoriser;
#[cfg(feature = "report")]
mod report;
mod settings;
mod splits;
mod statistics;
mod timeline;
mod verdicts;
