//! Tests of the public interface of `qmal-tesseract`.

mod causes;
mod constraints;
mod memoriser;
mod records;
#[cfg(feature = "report")]
mod report;
mod settings;
mod splits;
mod statistics;
mod timeline;
mod verdicts;
