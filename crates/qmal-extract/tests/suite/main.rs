//! Tests of qmal-extract.

mod pe;
