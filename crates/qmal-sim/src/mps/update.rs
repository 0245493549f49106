//! Gates and measurements.

use std::ops::Range;

use num_complex::Complex64;

use super::Mps;
use super::blocks::{self, Action, Block};
use super::chains::{End, Place};
use super::matrix::{Matrix, NEGLIGIBLE, norm_sqr};
use crate::circuit::Operation;
use crate::{Context, Error, Result, bits};

/// What moving a qubit past one neighbour weighs, against ending one site further from a partner.
const SHIFT_WEIGHT: f64 = 0.25;
/// The natural order is not kept for gates whose qubits lie further apart on average. Moving those
/// there and back would take minutes to reach a refusal.
const MAX_MEAN_SPAN: usize = 6;

impl Mps {
    /// Applies gates. `reports` says whether the observer is told of the progress.
    pub(crate) fn run<'a>(
        &mut self,
        operations: impl IntoIterator<Item = &'a Operation>,
        values: &[f64],
        (context, reports): (&Context, bool),
    ) -> Result<()> {
        let blocks = blocks::compile(operations, values, &self.account)?;
        let span = |Block { qubits, .. }: &Block| {
            qubits.iter().max().zip(qubits.iter().min()).map_or(0, |(last, first)| last - first)
        };
        let (limits, spans) =
            (self.account.limits, blocks.iter().map(span).filter(|&span| span > 0));
        let allowed = MAX_MEAN_SPAN * spans.clone().count() + 2 * self.qubit_count();
        if limits.keeps_order && spans.sum::<usize>() > allowed {
            return Err(Error::Bond { limit: limits.max_bond });
        }
        let task = reports.then(|| context.task("simulating", blocks.len()));
        self.account.pending = blocks.iter().filter(|block| block.qubits.len() > 1).count();
        for block in &blocks {
            self.account.pending -= usize::from(block.qubits.len() > 1);
            match (&block.action, &block.qubits[..]) {
                (Action::Dense(matrix), &[qubit]) => self.turn(qubit, matrix),
                (Action::Dense(matrix), _) => self.apply_dense(block, matrix)?,
                (Action::Sum(terms), qubits) => self.apply_sum(qubits, terms)?,
                (Action::Swap, qubits) => self.exchange(qubits[0], qubits[1]),
            }
            task.as_ref().map_or_else(|| context.check_cancelled(), |task| task.advance(1))?;
        }
        Ok(())
    }

    /// Moves the centre to `qubit`, and returns the probabilities that it is 0 and 1.
    pub(crate) fn centre_on(&mut self, qubit: usize) -> Result<[f64; 2]> {
        let (chain, position) = self.attach(qubit);
        self.move_centre(chain, position..position + 1)?;
        let site = &self.chains[chain].sites[position];
        let parts = site.tensor.entries.chunks(site.right());
        Ok([0, 1].map(|value| parts.clone().skip(value).step_by(2).map(norm_sqr).sum()))
    }

    /// Keeps the part in which `qubit` is `value`, which has this `chance`.
    pub(crate) fn project(&mut self, qubit: usize, value: bool, chance: f64) -> Result<()> {
        let (chain, position) = self.attach(qubit);
        self.move_centre(chain, position..position + 1)?;
        let mut projector = Matrix::zeros(2, 2);
        projector.entries[3 * usize::from(value)] = chance.sqrt().recip().into();
        let kept = projector.applied_to(&self.take_tensors(chain, position..position + 1));
        self.put_back(chain, position..position + 1, vec![qubit], kept, End::Right)
    }

    /// Multiplies the parts in which `qubit` is 0 and 1 by these factors. Only the centre may take them.
    pub(crate) fn weigh(&mut self, qubit: usize, factors: [f64; 2]) -> Result<()> {
        self.centre_on(qubit)?;
        let entry = |row: usize, column| if row == column { factors[row] } else { 0.0 }.into();
        self.turn(qubit, &Matrix::from_fn(2, 2, entry));
        Ok(())
    }

    /// A gate on one qubit leaves every isometry an isometry.
    fn turn(&mut self, qubit: usize, matrix: &Matrix) {
        if let Some((chain, position)) = self.find(qubit) {
            let tensor = &mut self.chains[chain].sites[position].tensor;
            *tensor = matrix.applied_to(tensor);
        } else if let Place::Alone(pair) = &mut self.places[qubit] {
            *pair =
                [0, 2].map(|at| matrix.entries[at] * pair[0] + matrix.entries[at + 1] * pair[1]);
        }
    }

    /// A swap only exchanges the qubits' names.
    fn exchange(&mut self, first: usize, second: usize) {
        self.places.swap(first, second);
        for qubit in [first, second] {
            if let Some((chain, position)) = self.find(qubit) {
                self.chains[chain].sites[position].qubit = qubit;
            }
        }
    }

    fn apply_dense(&mut self, block: &Block, matrix: &Matrix) -> Result<()> {
        let Block { qubits, partners, .. } = block;
        let (mut moves, keeps_order) = (Vec::new(), self.account.limits.keeps_order);
        let (chain, range) = self.gather(block, &mut moves)?;
        let end = if self.chains[chain].centre <= range.start { End::Right } else { End::Left };
        let sites = &self.chains[chain].sites;
        // Slots are indices into `qubits`. The first of a list is the highest bit of an index.
        let slot_of = |qubit| qubits.iter().take_while(|&&at| at != qubit).count();
        let held = Vec::from_iter(sites.range(range.clone()).map(|site| slot_of(site.qubit)));
        let alone = (0..qubits.len()).filter_map(|slot| match self.places[qubits[slot]] {
            Place::Alone(amplitudes) => Some((slot, amplitudes)),
            Place::In { .. } => None,
        });
        let alone = Vec::from_iter(alone);
        // They can come out in any order, so each goes to the side where more of its partners are.
        let mut slots = Vec::from_iter(held.iter().copied().chain(alone.iter().map(|pair| pair.0)));
        slots.sort_by_key(|&slot| {
            let sides =
                self.positions(&partners[slot], chain).map(|at| at.cmp(&range.start) as isize);
            if keeps_order { 0 } else { sides.sum::<isize>().signum() }
        });
        let index = |value: usize, slots: &[usize]| {
            bits::of(bits::ones(value as u64).map(|bit| slots[slots.len() - 1 - bit])) as usize
        };
        let entry = |row, column| {
            let row = &matrix.entries[index(row, &slots) * matrix.rows..];
            let part = |values: usize| {
                let start = (index(column, &held), Complex64::ONE);
                let (column, weight) = alone.iter().enumerate().fold(
                    start,
                    |(column, weight), (bit, (slot, pair))| {
                        (column | (values >> bit & 1) << slot, weight * pair[values >> bit & 1])
                    },
                );
                weight * row[column]
            };
            (0..1 << alone.len()).map(part).sum()
        };
        let gate = Matrix::from_fn(matrix.rows, 1 << held.len(), entry);

        if !range.is_empty() {
            self.move_centre(chain, range.clone())?;
            let [left, right] =
                [range.start, range.end - 1].map(|at| &self.chains[chain].sites[at]);
            self.account.require_room(&[left.tensor.rows, matrix.rows, right.right()])?;
        }
        let tensor = gate.applied_to(&self.take_tensors(chain, range.clone()));
        self.put_back(chain, range, slots.iter().map(|&slot| qubits[slot]).collect(), tensor, end)?;
        let mut returns = moves.into_iter().rev().filter(|_| keeps_order);
        returns.try_for_each(|(from, to)| self.shift(chain, to, from))
    }

    /// The positions of those of `qubits` that are in `chain`.
    fn positions(&self, qubits: &[usize], chain: usize) -> impl Iterator<Item = usize> {
        let found = qubits.iter().filter_map(|&qubit| self.find(qubit));
        found.filter_map(move |(other, position)| (other == chain).then_some(position))
    }

    /// Makes neighbours of those of a block's qubits that are not alone, and returns where they are.
    /// One stays, and the others come to it by `moves`: whichever leaves them nearest to their partners.
    fn gather(
        &mut self,
        Block { qubits, partners, .. }: &Block,
        moves: &mut Vec<(usize, usize)>,
    ) -> Result<(usize, Range<usize>)> {
        let slots = Vec::from_iter((0..qubits.len()).filter(|&at| self.find(qubits[at]).is_some()));
        let Some(&first) = slots.first() else { return Ok((self.new_chain(), 0..0)) };
        slots[1..].iter().try_for_each(|&slot| self.join(qubits[first], qubits[slot]))?;
        let chain = self.attach(qubits[first]).0;
        let mut held = Vec::from_iter(self.positions(qubits, chain).zip(slots));
        held.sort_unstable();
        let cost = |start: usize| -> f64 {
            let of_one = |(to, &(from, slot)): (usize, &(usize, usize))| {
                let distances = self.positions(&partners[slot], chain).map(|at| at.abs_diff(to));
                distances.sum::<usize>() as f64 + SHIFT_WEIGHT * from.abs_diff(to) as f64
            };
            (start..).zip(&held).map(of_one).sum()
        };
        let starts = held.iter().enumerate().map(|(rank, &(position, _))| position - rank);
        let start = starts.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0);
        let all = held.iter().enumerate().map(|(rank, &(from, _))| (from, start + rank));
        moves.extend(all.clone().rev().filter(|(from, to)| from < to));
        moves.extend(all.filter(|(from, to)| from > to));
        moves.iter().try_for_each(|&(from, to)| self.shift(chain, from, to))?;
        Ok((chain, start..start + held.len()))
    }

    /// Replaces the sites in `range` by `tensor`, which holds the centre and these `qubits`. Those that
    /// are no longer entangled leave the chain.
    fn put_back(
        &mut self,
        chain: usize,
        range: Range<usize>,
        mut qubits: Vec<usize>,
        mut tensor: Matrix,
        centre: End,
    ) -> Result<()> {
        for slot in (0..qubits.len()).rev() {
            if !self.account.limits.keeps_order
                && let Some((amplitudes, rest)) = separate(&tensor, slot)
            {
                self.places[qubits.remove(slot)] = Place::Alone(amplitudes);
                tensor = rest;
            }
        }
        let start = range.start;
        self.splice(chain, range, &qubits);
        let (position, tensor) = match self.chains[chain].sites.len() {
            _ if !qubits.is_empty() => {
                return self.fill(chain, start..start + qubits.len(), tensor, centre);
            }
            0 => {
                self.phase *= tensor.entries[0];
                return Ok(());
            }
            length if start < length => {
                (start, tensor.times(&self.take_tensors(chain, start..start + 1)))
            }
            _ => (start - 1, self.take_tensors(chain, start - 1..start).times(&tensor)),
        };
        self.fill(chain, position..position + 1, tensor, centre)
    }

    /// Each term runs along the chain in a part of the bond that is its own. The way back shrinks that.
    fn apply_sum(&mut self, qubits: &[usize], terms: &[Vec<Matrix>]) -> Result<()> {
        qubits.windows(2).try_for_each(|pair| self.join(pair[0], pair[1]))?;
        let chain = self.attach(qubits[0]).0;
        let mut slots = Vec::from_iter(self.positions(qubits, chain).zip(0..));
        slots.sort_unstable();
        let (first, last) = (slots[0].0, slots[slots.len() - 1].0);
        self.move_centre(chain, first..first + 1)?;
        let left = self.chains[chain].sites[first].tensor.rows;
        let mut carried = vec![Matrix::identity(left); terms.len()];
        for position in first..=last {
            let (site, left) = (self.take_tensors(chain, position..position + 1), carried[0].rows);
            let right = site.columns() / 2;
            self.account.require_room(&[left, 2, right, terms.len()])?;
            let slot = slots.binary_search_by_key(&position, |pair| pair.0).map(|at| slots[at].1);
            let mut parts = carried.iter().zip(terms).map(|(carried, term)| match slot {
                Ok(slot) => carried.times(&Matrix::applied_to(&term[slot], &site)),
                Err(_) => carried.times(&site),
            });
            if position == last {
                let mut sum = Matrix::zeros(left, 2 * right);
                for part in &mut parts {
                    sum.entries.iter_mut().zip(part.entries).for_each(|(sum, entry)| *sum += entry);
                }
                self.put_tensor(chain, position, sum);
                break;
            }
            let entries =
                parts.flat_map(|part| part.with_rows(2 * left).transposed().entries).collect();
            let stacked = Matrix { rows: terms.len() * right, entries };
            let (rest, site) = stacked.factor(usize::MAX).expect("any rank will do");
            self.put_tensor(chain, position, site.transposed().with_rows(left));
            let of_term =
                |entries: &[_]| Matrix { rows: right, entries: entries.into() }.transposed();
            carried = rest.entries.chunks(right * site.rows).map(of_term).collect();
        }
        self.chains[chain].centre = last;
        // From the right, so that a qubit that leaves moves none of the others.
        for &(position, slot) in slots.iter().rev() {
            self.move_centre(chain, position..position + 1)?;
            let tensor = self.take_tensors(chain, position..position + 1);
            self.put_back(chain, position..position + 1, vec![qubits[slot]], tensor, End::Left)?;
        }
        Ok(())
    }
}

/// The amplitudes of the qubit in a `slot` of `tensor`, and the tensor without it, if it is a factor.
fn separate(tensor: &Matrix, slot: usize) -> Option<([Complex64; 2], Matrix)> {
    let halves =
        tensor.entries.chunks(tensor.columns() >> slot).map(|both| both.split_at(both.len() / 2));
    let pairs = halves.flat_map(|(zeros, ones)| zeros.iter().zip(ones));
    let (of_zero, of_one, shared) =
        pairs.clone().fold((0.0, 0.0, Complex64::ZERO), |sums, (a, b)| {
            (sums.0 + a.norm_sqr(), sums.1 + b.norm_sqr(), sums.2 + a.conj() * b)
        });
    let pair =
        if of_zero < of_one { [shared.conj(), of_one.into()] } else { [of_zero.into(), shared] };
    let [zero, one] = pair.map(|amplitude| amplitude / norm_sqr(&pair).sqrt());
    let left_over: f64 = pairs.clone().map(|(a, b)| (zero * b - one * a).norm_sqr()).sum();
    (left_over <= NEGLIGIBLE * (of_zero + of_one)).then(|| {
        let entries = pairs.map(|(a, b)| zero.conj() * a + one.conj() * b).collect();
        ([zero, one], Matrix { rows: tensor.rows, entries })
    })
}
