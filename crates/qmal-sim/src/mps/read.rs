//! What can be read from a settled state: amplitudes, expectations and shots.

use foldhash::{HashMap, HashMapExt};
use num_complex::Complex64;

use super::Mps;
use super::blocks::pauli_matrix;
use super::chains::Place;
use super::matrix::{Matrix, norm_sqr};
use crate::measure::binomial;
use crate::{Bits, Context, Counts, Error, PauliString, PauliSum, Result, Seed, bits};

/// Carries the overlap of the bonds of two states, indexed by the bra's and the ket's, past one site.
pub(super) fn transfer(overlaps: &Matrix, bra: &Matrix, ket: &Matrix) -> Matrix {
    let rows = 2 * bra.rows;
    bra.clone().with_rows(rows).adjoint().times(&overlaps.times(ket).with_rows(rows))
}

impl Mps {
    /// Calls `visit` with each qubit and its tensor: first those that are alone, then chain by chain.
    fn for_each_tensor(&self, mut visit: impl FnMut(usize, &Matrix) -> Result<()>) -> Result<()> {
        for (qubit, place) in self.places.iter().enumerate() {
            if let Place::Alone(amplitudes) = place {
                visit(qubit, &Matrix { rows: 1, entries: amplitudes.into() })?;
            }
        }
        let mut sites = self.chains.iter().flat_map(|chain| &chain.sites);
        sites.try_for_each(|site| visit(site.qubit, &site.tensor))
    }

    /// The amplitude of a basis state, global phase included, in O(qubits x bond^2).
    pub fn amplitude(&self, basis_state: impl Into<Bits>) -> Result<Complex64> {
        let (values, mut row) = (basis_state.into(), Matrix { rows: 1, entries: vec![self.phase] });
        bits::require_distinct(values.ones(), self.qubit_count())?;
        self.for_each_tensor(|qubit, tensor| {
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
        self.draw(shots, seed.into(), &Context::default().with_budget(self.account.limits.budget))
    }

    pub(crate) fn draw(&self, shots: u64, seed: Seed, context: &Context) -> Result<Counts> {
        if shots == 0 {
            return Err(Error::NoShots);
        }
        // Each outcome so far has a row, which is the state of the bond that it leads to.
        let (mut outcomes, mut rows) = (vec![(Bits::default(), shots)], Matrix::identity(1));
        let rng = &mut seed.rng();
        self.for_each_tensor(|qubit, tensor| {
            context.check_cancelled()?;
            let each = 3 * size_of::<Complex64>() * tensor.columns() + self.qubit_count() / 4 + 128;
            let what = format_args!("a count of {} distinct outcomes", outcomes.len());
            context.budget().require(what, (each * outcomes.len()) as u128)?;
            let (both, mut added) = (rows.times(tensor), Vec::new());
            rows.entries.clear();
            for (at, both) in both.entries.chunks_exact(tensor.columns()).enumerate() {
                let parts = <[_; 2]>::from(both.split_at(both.len() / 2));
                let chances = [norm_sqr(parts[0]), norm_sqr(parts[1])];
                let row = |value: usize| {
                    let scale = chances[value].sqrt().recip();
                    parts[value].iter().map(move |entry| entry * scale)
                };
                let (bits, shots) = &mut outcomes[at];
                let ones = binomial(*shots, chances, rng);
                rows.entries.extend(row(usize::from(ones == *shots)));
                if ones == *shots {
                    bits.set(qubit, true);
                } else if ones > 0 {
                    let mut twin = bits.clone();
                    twin.set(qubit, true);
                    *shots -= ones;
                    outcomes.push((twin, ones));
                    added.extend(row(1));
                }
            }
            rows.entries.append(&mut added);
            rows.rows = outcomes.len();
            Ok(())
        })?;
        Ok(Counts::new(self.qubit_count(), outcomes))
    }
}
