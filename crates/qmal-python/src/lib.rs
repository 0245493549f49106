//! `qmal._native`: converts Python's values, calls the library, and converts back.

mod aligned;
mod arrays;
mod call;
mod circuits;
mod comparison;
mod evaluation;
mod extraction;
mod foreign;
mod learning;
mod model;
mod numerics;
mod settings;
mod shared;
mod tasks;

/// Each call has threads of its own, and the system's allocator would fault their pages in afresh.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    const ABSTAINS: &str = qmal::data::ABSTAINS;

    #[pymodule_export]
    use crate::{
        arrays::{Data, are_numeric_dates, are_times, is_bookkeeping, is_identifier, read_labels},
        circuits::{expectation, gradient, overlap, sample, statevector, to_qasm},
        comparison::{Compared, compare, count_cells, merge_cells, run_cell},
        evaluation::{Predictions, evaluate, score, write_bytes},
        extraction::{Extraction, Walk, extract_files, lacking_columns, predict_files},
        learning::{all_columns, explain, representatives, suggest, update},
        model::{Model, fit, resample, select},
        numerics::{cp_als, kernel},
        settings::{declarations, models},
        tasks::{ForestFit, Tiling, fit_grove, gram_tile},
    };
}
