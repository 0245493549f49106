//! One slice of a state, without the rest, for two repetitions of Z and ZZ terms.
//!
//! A slice fixes the high qubits at some `s`. Of the last Hadamard layer, their part sums the
//! first diagonal over their values `t`, with the signs `(-1)^(s.t)`. For a given `t`, the terms
//! that touch a high qubit are mere fields on the low ones, so their phases are the outer product
//! of two short tables. The sum over `t` is then a thin matrix product, and what remains is a
//! simulation of the low qubits alone.

use ndarray::{Array2, ArrayViewMut2};
use qmal_core::{Error, MemoryBudget, Result, Row};
use qmal_linalg::{Update, multiply};
use qmal_sim::{Complex64, Statevector, ZEvolution};

use crate::map::PauliEncoding;

pub(super) struct PartialSimulator<'a> {
    encoding: &'a PauliEncoding<'a>,
    state: Statevector,
    phases: ZEvolution<f64>,
    /// Rows `2t` and `2t + 1`: the real and imaginary parts of the table of the lowest qubits.
    inner: Array2<f64>,
    /// The same rows for the table of the other low qubits: first those that give the real parts
    /// of the product, then those that give the imaginary parts.
    outer: [Array2<f64>; 2],
}

impl<'a> PartialSimulator<'a> {
    pub(super) fn suits(encoding: &PauliEncoding<'_>) -> bool {
        encoding.map.repetitions == 2 && encoding.is_pairwise()
    }

    /// The bytes that one holds, and its operations for a slice that spans `span` qubits.
    pub(super) fn needs(encoding: &PauliEncoding<'_>, span: usize) -> (usize, f64) {
        let (length, slices) = (1_usize << span, 1_usize << (encoding.qubit_count - span));
        let tables = slices * (3 << span.div_ceil(2));
        let per_amplitude = 12.0 * slices as f64 + 250.0 + 5.0 * span as f64;
        let per_term = 1e4 + 300.0 * slices as f64;
        let operations = length as f64 * per_amplitude
            + tables as f64 * 200.0
            + encoding.terms.len() as f64 * per_term;
        ((2 * length + tables).saturating_mul(size_of::<Complex64>()), operations)
    }

    pub(super) fn new(
        encoding: &'a PauliEncoding<'a>,
        span: usize,
        budget: MemoryBudget,
    ) -> Result<Self> {
        let tables =
            |qubits: usize| Array2::zeros((2 << (encoding.qubit_count - span), 1 << qubits));
        Ok(Self {
            encoding,
            state: Statevector::zero(span, budget)?,
            phases: ZEvolution::identity(span, budget)?,
            inner: tables(span.div_ceil(2)),
            outer: [tables(span / 2), tables(span / 2)],
        })
    }

    /// The amplitudes of `row`'s state whose high qubits read `slice`.
    pub(super) fn run(&mut self, row: Row<'_>, slice: usize) -> Result<&Statevector> {
        let span = self.state.qubit_count();
        let mut terms = self.encoding.diagonal(row);
        // The global phase is the same in all slices, so it cannot show in a fidelity.
        terms.retain(|&(mask, _)| mask != 0);
        let (mut low, high): (Vec<_>, Vec<_>) =
            terms.iter().partition(|(mask, _)| mask >> span == 0);
        self.sum_over_high_qubits(&high, slice)?;
        self.apply(&low)?;
        self.state.apply_hadamard_layer();
        low.extend(fixed_at(&high, span, slice));
        self.apply(&low)?;
        Ok(&self.state)
    }

    fn apply(&mut self, terms: &[(usize, f64)]) -> Result<()> {
        let Self { phases, state, .. } = self;
        phases.set(terms).and_then(|()| phases.apply(state)).map_err(Into::into)
    }

    fn sum_over_high_qubits(&mut self, high: &[(usize, f64)], slice: usize) -> Result<()> {
        let (span, slices) = (self.state.qubit_count(), self.inner.nrows() / 2);
        let norm = ((slices as f64).powi(2) * self.state.dimension() as f64).sqrt().recip();
        let mut table = Vec::new();
        for value in 0..slices {
            // One field for each low qubit, and last the angle of the terms that touch none.
            let mut fields = vec![0.0; span + 1];
            for (mask, angle) in fixed_at(high, span, value) {
                fields[span.min(mask.trailing_zeros() as usize)] += angle;
            }
            let (lowest, others) = fields[..span].split_at(span.div_ceil(2));
            tabulate(
                Complex64::from_polar(sign(value & slice) * norm, fields[span]),
                lowest,
                &mut table,
            );
            set_rows(&mut self.inner, value, &table, |phase| phase);
            tabulate(Complex64::ONE, others, &mut table);
            set_rows(&mut self.outer[0], value, &table, |phase| phase.conj());
            set_rows(&mut self.outer[1], value, &table, |phase| Complex64::new(phase.im, phase.re));
        }
        let (re, im) = self.state.planes_mut();
        for (plane, outer) in [re, im].into_iter().zip(&self.outer) {
            let shape = (outer.ncols(), self.inner.ncols());
            let plane = ArrayViewMut2::from_shape(shape, plane).map_err(Error::other)?;
            multiply(plane, Update::Overwrite, outer.t(), self.inner.view())
                .map_err(Error::other)?;
        }
        Ok(())
    }
}

/// What `terms` are on the lowest `span` qubits when the others read `value`.
fn fixed_at(
    terms: &[(usize, f64)],
    span: usize,
    value: usize,
) -> impl Iterator<Item = (usize, f64)> {
    let fix = move |&(mask, angle): &(usize, f64)| {
        (mask & ((1 << span) - 1), angle * sign(mask >> span & value))
    };
    terms.iter().map(fix)
}

fn sign(bits: usize) -> f64 {
    if bits.count_ones().is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// The diagonal of `factor exp(i sum_q fields[q] Z_q)`.
fn tabulate(factor: Complex64, fields: &[f64], table: &mut Vec<Complex64>) {
    table.clear();
    table.push(factor);
    for phase in fields.iter().map(|&field| Complex64::cis(field)) {
        let half = table.len();
        table.extend_from_within(..);
        table[..half].iter_mut().for_each(|entry| *entry *= phase);
        table[half..].iter_mut().for_each(|entry| *entry *= phase.conj());
    }
}

/// Writes the real and the imaginary parts of the changed `table` into a pair of rows.
fn set_rows(
    rows: &mut Array2<f64>,
    pair: usize,
    table: &[Complex64],
    change: impl Fn(Complex64) -> Complex64,
) {
    for (column, &phase) in table.iter().enumerate() {
        Complex64 { re: rows[[2 * pair, column]], im: rows[[2 * pair + 1, column]] } =
            change(phase);
    }
}
