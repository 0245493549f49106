//! The chains of a state: where each qubit is, and the moves that leave the state as it is.

use std::collections::VecDeque;
use std::mem::take;
use std::ops::Range;

use num_complex::Complex64;

use super::Mps;
use super::matrix::Matrix;
use crate::Result;

/// One qubit of a chain.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub(super) qubit: usize,
    /// Indexed by the left bond, the qubit's value, and the right bond.
    pub(super) tensor: Matrix,
}

impl Site {
    pub(super) fn right(&self) -> usize {
        self.tensor.columns() / 2
    }

    /// The same with left and right exchanged.
    pub(super) fn mirrored(&self) -> Self {
        let (left, right) = (self.tensor.rows, self.right());
        let entry = |row, at: usize| self.tensor.entries[(at % left * 2 + at / left) * right + row];
        Self { qubit: self.qubit, tensor: Matrix::from_fn(right, 2 * left, entry) }
    }
}

/// Qubits that may be entangled with each other, in a state of length 1.
///
/// The sites to the left of the centre are isometries from their right bond, and those to its right
/// from their left bond. So what is small in the centre's tensor is as small in the whole state.
#[derive(Clone, Debug, Default)]
pub(super) struct Chain {
    pub(super) sites: VecDeque<Site>,
    pub(super) centre: usize,
    /// The number of the first site, so that a change near either end renumbers few.
    first: isize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    /// The qubit is entangled with no other, and has these amplitudes.
    Alone([Complex64; 2]),
    In {
        chain: usize,
        number: isize,
    },
}

/// The end of some sites at which the centre is left.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Left,
    Right,
}

impl Mps {
    /// The chain of a qubit that is not alone, and its position there.
    pub(super) fn find(&self, qubit: usize) -> Option<(usize, usize)> {
        let Place::In { chain, number } = self.places[qubit] else { return None };
        Some((chain, (number - self.chains[chain].first) as usize))
    }

    /// An empty chain.
    pub(super) fn new_chain(&mut self) -> usize {
        self.unused.pop().unwrap_or_else(|| {
            self.chains.push(Chain::default());
            self.chains.len() - 1
        })
    }

    /// Takes the tensors out of some sites, which must be filled again, and multiplies them out.
    pub(super) fn take_tensors(&mut self, chain: usize, range: Range<usize>) -> Matrix {
        let tensors = self.chains[chain].sites.range_mut(range).map(|site| take(&mut site.tensor));
        let tensors = tensors.inspect(|tensor| self.account.entries -= tensor.entries.len());
        tensors.reduce(|left, right| left.times(&right)).unwrap_or_else(|| Matrix::identity(1))
    }

    pub(super) fn put_tensor(&mut self, chain: usize, position: usize, tensor: Matrix) {
        self.account.entries += tensor.entries.len();
        self.chains[chain].sites[position].tensor = tensor;
    }

    /// Puts sites for `qubits` in place of those in `range`. Neither have tensors.
    pub(super) fn splice(&mut self, chain: usize, range: Range<usize>, qubits: &[usize]) {
        let Chain { sites, first, .. } = &mut self.chains[chain];
        let (growth, end) =
            (qubits.len() as isize - range.len() as isize, range.start + qubits.len());
        let is_near_the_front = range.start < sites.len() - range.end;
        (end..range.end).for_each(|_| _ = sites.remove(end));
        (range.end..end)
            .for_each(|at| sites.insert(at, Site { qubit: 0, tensor: Matrix::default() }));
        sites.range_mut(range.start..end).zip(qubits).for_each(|(site, &qubit)| site.qubit = qubit);
        let renumbered = match growth {
            0 => range.start..end,
            _ if is_near_the_front => {
                *first -= growth;
                0..end
            }
            _ => range.start..sites.len(),
        };
        for at in renumbered {
            self.places[sites[at].qubit] = Place::In { chain, number: *first + at as isize };
        }
        if sites.is_empty() {
            self.unused.push(chain);
        }
    }

    /// Cuts `tensor`, which holds the centre, into the tensors of the sites in `range`.
    pub(super) fn fill(
        &mut self,
        chain: usize,
        Range { mut start, mut end }: Range<usize>,
        mut tensor: Matrix,
        centre: End,
    ) -> Result<()> {
        while end - start > 1 {
            let left = tensor.rows;
            if centre == End::Right {
                let (rest, site) = self.account.cut(tensor.with_rows(2 * left).transposed())?;
                self.put_tensor(chain, start, site.transposed().with_rows(left));
                (tensor, start) = (rest.transposed(), start + 1);
            } else {
                let (rest, site) = self.account.cut(tensor.with_rows(left << (end - start - 1)))?;
                self.put_tensor(chain, end - 1, site);
                (tensor, end) = (rest.with_rows(left), end - 1);
            }
        }
        self.put_tensor(chain, start, tensor);
        self.chains[chain].centre = start;
        Ok(())
    }

    /// Moves the centre to the nearest site in `range`. The bonds on the way become as small as they can.
    pub(super) fn move_centre(&mut self, chain: usize, range: Range<usize>) -> Result<()> {
        loop {
            let from = self.chains[chain].centre;
            if range.contains(&from) {
                return Ok(());
            }
            let to = if from < range.start { from + 1 } else { from - 1 };
            let [own, next] = [from, to].map(|at| self.take_tensors(chain, at..at + 1));
            let left = own.rows;
            let (own, next) = if from < to {
                let (rest, site) = self.account.cut(own.with_rows(2 * left).transposed())?;
                (site.transposed().with_rows(left), rest.transposed().times(&next))
            } else {
                let (rest, site) = self.account.cut(own)?;
                (site, next.times(&rest))
            };
            self.put_tensor(chain, from, own);
            self.put_tensor(chain, to, next);
            self.chains[chain].centre = to;
        }
    }

    /// Moves the qubit at one position to another, past one neighbour at a time.
    pub(super) fn shift(&mut self, chain: usize, mut from: usize, to: usize) -> Result<()> {
        let exchange =
            Matrix::from_fn(4, 4, |row, column| f64::from([0, 2, 1, 3][row] == column).into());
        while from != to {
            let (next, centre) =
                if from < to { (from + 1, End::Right) } else { (from - 1, End::Left) };
            let pair = from.min(next)..from.max(next) + 1;
            self.move_centre(chain, pair.clone())?;
            let [left, right] = [pair.start, pair.end - 1].map(|at| &self.chains[chain].sites[at]);
            self.account.require_room(&[left.tensor.rows, 4, right.right()])?;
            let qubits = [right.qubit, left.qubit];
            let tensor = exchange.applied_to(&self.take_tensors(chain, pair.clone()));
            self.splice(chain, pair.clone(), &qubits);
            self.fill(chain, pair, tensor, centre)?;
            from = next;
        }
        Ok(())
    }

    /// Makes one chain of those of two qubits, by the ends that they are nearer to.
    pub(super) fn join(&mut self, first: usize, second: usize) -> Result<()> {
        let mut ends = [first, second].map(|qubit| {
            let (chain, position) = self.attach(qubit);
            let length = self.chains[chain].sites.len();
            (length, chain, if 2 * position + 1 < length { End::Left } else { End::Right })
        });
        if ends[0].0 < ends[1].0 {
            ends.reverse();
        }
        let [(_, long, long_end), (length, short, short_end)] = ends;
        if long != short {
            let facing = if short_end == End::Left { 0 } else { length - 1 };
            self.move_centre(short, facing..facing + 1)?;
            self.append(long, long_end, short, short_end);
        }
        Ok(())
    }

    /// Moves the sites of `source`, whose centre is at its `facing` end, to one `end` of `chain`.
    pub(super) fn append(&mut self, chain: usize, end: End, source: usize, facing: End) {
        let mut sites = take(&mut self.chains[source]).sites;
        self.unused.push(source);
        let Chain { sites: whole, centre, first } = &mut self.chains[chain];
        while let Some(site) =
            if facing == End::Left { sites.pop_front() } else { sites.pop_back() }
        {
            let (qubit, site) = (site.qubit, if end == facing { site.mirrored() } else { site });
            let number = if end == End::Left {
                whole.push_front(site);
                (*first, *centre) = (*first - 1, *centre + 1);
                *first
            } else {
                whole.push_back(site);
                *first + whole.len() as isize - 1
            };
            self.places[qubit] = Place::In { chain, number };
        }
    }

    /// As [`find`](Self::find), but a qubit that is alone first becomes a chain of one site.
    pub(super) fn attach(&mut self, qubit: usize) -> (usize, usize) {
        if let Place::Alone(amplitudes) = self.places[qubit] {
            let chain = self.new_chain();
            self.splice(chain, 0..0, &[qubit]);
            self.put_tensor(chain, 0, Matrix { rows: 1, entries: amplitudes.into() });
            self.chains[chain].centre = 0;
        }
        self.find(qubit).expect("it is in a chain now")
    }

    /// Moves each centre to its chain's first site, as all that reads the state expects. A chain is
    /// turned round if its `wanted` qubits are nearer to its end.
    pub(crate) fn settle(&mut self, wanted: &dyn Fn(usize) -> bool) -> Result<()> {
        for chain in 0..self.chains.len() {
            let (sites, is_wanted) = (&self.chains[chain].sites, |site: &Site| wanted(site.qubit));
            let length = sites.len();
            if sites.iter().position(is_wanted) > sites.iter().rev().position(is_wanted) {
                self.move_centre(chain, length - 1..length)?;
                let turned = self.new_chain();
                self.chains[turned].centre = 0;
                self.append(turned, End::Right, chain, End::Right);
            } else if length > 0 {
                self.move_centre(chain, 0..1)?;
            }
        }
        Ok(())
    }
}
