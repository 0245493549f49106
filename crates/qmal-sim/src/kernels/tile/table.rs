//! Builds a table of phases by doubling.

use num_complex::Complex;

use super::Tile;
use crate::bits::is_odd;
use crate::kernels::lanes::{Complexes, Lanes};
use crate::kernels::program::{MAX_TABLE_RANK, Table, Term};

impl<L: Lanes> Tile<'_, L> {
    /// Fills the table with this `number`. It takes over the tile's scale.
    #[inline(always)]
    pub(super) fn build_table(&mut self, number: usize, table: &Table) {
        let lanes = self.lanes;
        let start = number << MAX_TABLE_RANK;
        let scale = std::mem::replace(&mut self.scale, 1.0);
        self.tables[start] = Complex::new(lanes.constant(scale), lanes.constant(0.0));
        let mut length = 1;
        for terms in table.terms.chunk_by(|first, second| first.index == second.index) {
            let (index, even) = (terms[0].index, self.product(terms));
            let phases = [even, Complex::new(even.re, lanes.sub(lanes.constant(0.0), even.im))];
            let (known, new) = self.tables[start..].split_at_mut(length);
            let phase = |entry: usize| phases[usize::from(is_odd((entry & index) as u64))];
            if index < length {
                for (entry, value) in known.iter_mut().enumerate() {
                    *value = lanes.complex_mul(*value, phase(entry));
                }
            } else {
                for (entry, (value, twin)) in known.iter_mut().zip(new).enumerate() {
                    *twin = lanes.complex_mul_conjugate(*value, phase(entry));
                    *value = lanes.complex_mul(*value, phase(entry));
                }
                length *= 2;
            }
        }
    }

    /// The phase of each lane of the tile's first vector under `terms`, of which there are some.
    #[inline(always)]
    fn product(&self, terms: &[Term]) -> Complexes<L> {
        let mut product = self.phase(&terms[0]);
        for term in &terms[1..] {
            product = self.lanes.complex_mul(product, self.phase(term));
        }
        product
    }

    #[inline(always)]
    fn phase(&self, term: &Term) -> Complexes<L> {
        let turn = self.turns[term.angle];
        Complex::new(self.lanes.constant(turn.re), self.signed(term.parity, turn.im))
    }
}
