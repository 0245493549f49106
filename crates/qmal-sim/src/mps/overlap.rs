//! Overlaps, for which states first get their qubits in one order.

use std::mem::take;

use num_complex::Complex64;

use super::Mps;
use super::chains::{End, Place};
use super::matrix::Matrix;
use super::read::transfer;
use crate::{Error, Result};

impl Mps {
    /// `<self|other>`, in O(qubits x bond^3).
    ///
    /// Where the two hold their qubits in different orders, copies are reordered, which can make a bond
    /// outgrow its limit.
    pub fn inner_product(&self, other: &Self) -> Result<Complex64> {
        Ok(self.inner_product_with_error(other)?.0)
    }

    /// The same, and the truncation error of both states together.
    pub(crate) fn inner_product_with_error(&self, other: &Self) -> Result<(Complex64, f64)> {
        if self.qubit_count() != other.qubit_count() {
            let (expected, found) = (self.qubit_count(), other.qubit_count());
            return Err(Error::QubitCount { expected, found });
        }
        let orders = [(0..self.qubit_count()).collect(), self.ranks(), other.ranks()];
        let stretch = |ranks: &&Vec<_>| self.stretch(ranks) + other.stretch(ranks);
        let ranks = orders.iter().min_by_key(stretch).expect("there are three");
        let (mut bra, mut ket) = (self.clone(), other.clone());
        let pairs = bra.take_in_order(ranks)?.into_iter().zip(ket.take_in_order(ranks)?);
        let overlap =
            pairs.fold(Matrix::identity(1), |overlaps, (bra, ket)| transfer(&overlaps, &bra, &ket));
        let error = 1.0 - bra.account.kept * ket.account.kept;
        Ok((bra.phase.conj() * ket.phase * overlap.entries[0], error))
    }

    /// The rank of each qubit in an order that keeps every chain together.
    fn ranks(&self) -> Vec<usize> {
        let (mut ranks, mut next) = (vec![None; self.qubit_count()], 0..);
        for qubit in 0..self.qubit_count() {
            match self.find(qubit) {
                _ if ranks[qubit].is_some() => {}
                None => ranks[qubit] = next.next(),
                Some((chain, position)) => {
                    let mut qubits =
                        Vec::from_iter(self.chains[chain].sites.iter().map(|site| site.qubit));
                    if 2 * position >= qubits.len() {
                        qubits.reverse();
                    }
                    qubits.into_iter().for_each(|qubit| ranks[qubit] = next.next());
                }
            }
        }
        ranks.into_iter().flatten().collect()
    }

    /// How far apart an order puts the neighbours in the chains.
    fn stretch(&self, ranks: &[usize]) -> usize {
        let pairs =
            self.chains.iter().flat_map(|chain| chain.sites.iter().zip(chain.sites.iter().skip(1)));
        pairs.map(|(left, right)| ranks[left.qubit].abs_diff(ranks[right.qubit])).sum()
    }

    /// Takes out the tensors of all qubits, as one chain in the order of their `ranks`.
    pub(super) fn take_in_order(&mut self, ranks: &[usize]) -> Result<Vec<Matrix>> {
        let mut qubits = vec![0; ranks.len()];
        ranks.iter().enumerate().for_each(|(qubit, &rank)| qubits[rank] = qubit);
        let whole = self.new_chain();
        self.chains[whole].centre = 0;
        for &qubit in &qubits {
            if let Some((chain, position)) = self.find(qubit).filter(|&(chain, _)| chain != whole) {
                let last = self.chains[chain].sites.len() - 1;
                let (facing, at) =
                    if 2 * position > last { (End::Right, last) } else { (End::Left, 0) };
                self.move_centre(chain, at..at + 1)?;
                self.append(whole, End::Right, chain, facing);
            }
        }
        let held = Vec::from_iter(qubits.iter().filter(|&&qubit| self.find(qubit).is_some()));
        for (to, &qubit) in held.into_iter().enumerate() {
            let (_, from) = self.attach(qubit);
            self.shift(whole, from, to)?;
        }
        let (mut sites, mut bond) = (take(&mut self.chains[whole].sites), 1);
        let tensor = |qubit: usize| match self.places[qubit] {
            Place::Alone(pair) => Matrix::from_fn(bond, 2 * bond, |row, at| {
                pair[at / bond] * f64::from(row == at % bond)
            }),
            Place::In { .. } => {
                let site = sites.pop_front().expect("each has a site");
                bond = site.right();
                site.tensor
            }
        };
        Ok(qubits.into_iter().map(tensor).collect())
    }
}
