//! Tests of qmal-extract.

mod apk;
mod pe;
