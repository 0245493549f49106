//! What can be read from a settled state: amplitudes, expectations and shots.

use foldhash::{HashMap, HashMapExt};
use num_complex::Complex64;

use super::Mps;
use super::blocks::pauli_matrix;
use super::chains::{Chain, Place};
use super::matrix::Matrix;
use crate::measure::binomial;
use crate::{Bits, Context, Counts, Error, PauliString, PauliSum, Result, Seed, bits};

/// Carries the overlap of the bonds of two states, indexed by the bra's and the ket's, past one site.
pub(super) fn transfer(overlaps: &Matrix, bra: &Matrix, ket: &Matrix) -> Matrix {
    let rows = 2 * bra.rows;
    bra.clone().with_rows(rows).adjoint().times(&overlaps.times(ket).with_rows(rows))
}

impl Mps {
    /// Calls `visit` with each qubit and its tensor: first those that are alone, then chain by chain.
    /// It passes over all that the `wanted` qubits do not need: the others that are alone, and the
    /// sites after the last wanted one of each chain.
    fn for_each_tensor(
        &self,
        wanted: &dyn Fn(usize) -> bool,
        visit: &mut dyn FnMut(usize, &Matrix) -> Result<()>,
    ) -> Result<()> {
        for (qubit, place) in self.places.iter().enumerate().filter(|&(qubit, _)| wanted(qubit)) {
            if let Place::Alone(amplitudes) = place {
                visit(qubit, &Matrix { rows: 1, entries: amplitudes.into() })?;
            }
        }
        for Chain { sites, .. } in &self.chains {
            let count =
                sites.iter().rposition(|site| wanted(site.qubit)).map_or(0, |last| last + 1);
            sites.range(..count).try_for_each(|site| visit(site.qubit, &site.tensor))?;
        }
        Ok(())
    }

    /// The amplitude of a basis state, global phase included, in O(qubits x bond^2).
    pub fn amplitude(&self, basis_state: impl Into<Bits>) -> Result<Complex64> {
        let (values, mut row) = (basis_state.into(), Matrix { rows: 1, entries: vec![self.phase] });
        bits::require_distinct(values.ones(), self.qubit_count())?;
        self.for_each_tensor(&|_| true, &mut |qubit, tensor| {
            let both = row.times(tensor).entries;
            let (zeros, ones) = both.split_at(both.len() / 2);
            row.entries = if values.get(qubit) { ones } else { zeros }.into();
            Ok(())
        })?;
        Ok(row.entries[0])
    }

    /// `<self| observable |self>`.
    pub fn expectation(&self, observable: &PauliSum) -> Result<f64> {
        observable.check(self.qubit_count())?;
        let (weights, strings): (Vec<f64>, Vec<_>) = observable.terms().iter().cloned().unzip();
        let means = self.expectations(&strings)?;
        Ok(weights.iter().zip(means).fold(0.0, |sum, (weight, mean)| sum + weight * mean))
    }

    /// The expectation of each string. It costs O(bond^3) for each qubit, and as much again for each
    /// site between the ends of each string.
    pub fn expectations(&self, strings: &[PauliString]) -> Result<Vec<f64>> {
        let mut means = vec![1.0; strings.len()];
        // For a chain and a position, the parts of strings that begin there.
        let mut beginning = HashMap::<_, Vec<_>>::new();
        for (number, string) in strings.iter().enumerate() {
            bits::require_distinct(string.qubits(), self.qubit_count())?;
            let mut held = Vec::new();
            for (qubit, letter) in string.factors() {
                if let Place::Alone(amplitudes) = self.places[qubit] {
                    let own = Matrix { rows: 1, entries: amplitudes.into() };
                    let turned = pauli_matrix(letter).applied_to(&own);
                    means[number] *= transfer(&Matrix::identity(1), &own, &turned).entries[0].re;
                }
                held.extend(self.find(qubit));
            }
            held.sort_unstable();
            for part in held.chunk_by(|a, b| a.0 == b.0) {
                beginning.entry(part[0]).or_default().push((number, part[part.len() - 1].1));
            }
        }
        for (chain, sites) in self.chains.iter().map(|chain| &chain.sites).enumerate() {
            let mut before = Matrix::identity(1);
            for (first, site) in sites.iter().enumerate() {
                for &(number, last) in beginning.get(&(chain, first)).into_iter().flatten() {
                    let overlaps =
                        sites.range(first..=last).fold(before.clone(), |overlaps, site| {
                            let letter = pauli_matrix(strings[number].get(site.qubit));
                            transfer(&overlaps, &site.tensor, &letter.applied_to(&site.tensor))
                        });
                    let diagonal = overlaps.entries.iter().step_by(overlaps.rows + 1);
                    means[number] *= diagonal.map(|entry| entry.re).sum::<f64>();
                }
                before = transfer(&before, &site.tensor, &site.tensor);
            }
        }
        Ok(means)
    }

    /// Measures every qubit of `shots` copies of the state.
    ///
    /// The shots split between the two values of one qubit after another, so each distinct outcome
    /// costs O(qubits x bond^2) however often it occurs.
    pub fn sample(&self, shots: u64, seed: impl Into<Seed>) -> Result<Counts> {
        let context = Context::default().with_budget(self.account.limits.budget);
        self.draw(&|_| true, shots, seed.into(), &context)
    }

    /// The same, but the qubits that are not `wanted` may be left at 0.
    pub(crate) fn draw(
        &self,
        wanted: &dyn Fn(usize) -> bool,
        shots: u64,
        seed: Seed,
        context: &Context,
    ) -> Result<Counts> {
        if shots == 0 {
            return Err(Error::NoShots);
        }
        // Each outcome so far has a column, which is the state of the bond that it leads to.
        let (mut outcomes, mut bonds) = (vec![(Bits::default(), shots)], Matrix::identity(1));
        let rng = &mut seed.rng();
        self.for_each_tensor(wanted, &mut |qubit, tensor| {
            context.check_cancelled()?;
            let (count, right) = (outcomes.len(), tensor.columns() / 2);
            let each = 6 * size_of::<Complex64>() * right + self.qubit_count() / 4 + 256;
            let what = format_args!("a count of {count} distinct outcomes");
            context.budget().require(what, (each * count) as u128)?;
            if tensor.rows == 1 {
                bonds = Matrix { rows: 1, entries: vec![Complex64::ONE; count] };
            }
            let both = tensor.transposed().times(&bonds).entries;
            let mut chances = vec![[0.0; 2]; count];
            for line in 0..2 * right {
                let (value, entries) = (line / right, &both[line * count..][..count]);
                (0..count).for_each(|at| chances[at][value] += entries[at].norm_sqr());
            }
            // Where each outcome's column begins in `both`, and what scales it to length 1.
            let source = |at: usize, value: usize| {
                (value * right * count + at, chances[at][value].sqrt().recip())
            };
            let mut sources = vec![(0, 0.0); count];
            for at in 0..count {
                let (bits, shots) = &mut outcomes[at];
                let ones = binomial(*shots, chances[at], rng);
                sources[at] = source(at, usize::from(ones == *shots));
                if ones == *shots {
                    bits.set(qubit, true);
                } else if ones > 0 {
                    let mut twin = bits.clone();
                    twin.set(qubit, true);
                    *shots -= ones;
                    outcomes.push((twin, ones));
                    sources.push(source(at, 1));
                }
            }
            bonds = Matrix::from_fn(right, sources.len(), |row, at| {
                both[sources[at].0 + row * count] * sources[at].1
            });
            Ok(())
        })?;
        Ok(Counts::new(self.qubit_count(), outcomes))
    }
}
