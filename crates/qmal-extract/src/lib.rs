//! Turns APKs, PE files and EMBER's records into features. No file is ever run.

pub mod pe;
