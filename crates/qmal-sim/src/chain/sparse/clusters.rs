//! The fidelity of two sparse rows of any values: a short contraction around each cluster of
//! differences.

use super::Entry;
use crate::chain::site::Site;
use crate::chain::{Angles, Chain, Links, contraction};

type AnglesOf<'a> = Box<dyn Fn(f64, f64) -> Angles + Sync + 'a>;

pub(super) struct Clusters<'a> {
    pub(super) chain: Chain,
    angles: AnglesOf<'a>,
    /// The sites of a qubit of value 0, before another and at the end of a line.
    empty: [Site; 2],
}

#[derive(Default)]
pub(super) struct Scratch {
    differences: Vec<usize>,
    sites: [Vec<Site>; 2],
}

impl<'a> Clusters<'a> {
    pub(super) fn new(chain: Chain, angles: AnglesOf<'a>) -> Self {
        let mut clusters = Self { chain, angles, empty: Default::default() };
        clusters.empty = [Some(0.0), None].map(|next| clusters.site(0.0, next));
        clusters
    }

    /// The site of a qubit, given the value of the `next` one if they are linked.
    pub(super) fn site(&self, value: f64, next: Option<f64>) -> Site {
        let angles = (self.angles)(value, next.unwrap_or(0.0));
        self.chain.site(if next.is_some() { angles } else { Angles { coupling: 0.0, ..angles } })
    }

    pub(super) fn fidelity(&self, first: &[Entry], second: &[Entry], scratch: &mut Scratch) -> f64 {
        let Scratch { differences, sites } = scratch;
        list_differences(first, second, differences);
        let (width, reach) = (self.chain.qubit_count, self.chain.reach());
        let is_near = |left: &usize, right: &usize| right - left <= 2 * reach;
        let is_ring = self.chain.links == Links::Ring;
        if is_ring && let [lowest, .., highest] | [lowest @ highest] = differences[..] {
            if is_near(&highest, &(lowest + width)) {
                // The first cluster goes on from the last. If it is the last, it spans the ring.
                let length = differences.chunk_by(is_near).next().map_or(0, <[_]>::len);
                if length == differences.len() {
                    return self.contract([first, second], 0, width, Links::Ring, sites);
                }
                differences[..length].iter_mut().for_each(|qubit| *qubit += width);
                differences.rotate_left(length);
            }
            differences.iter_mut().for_each(|qubit| *qubit += width);
        }
        let factor = |cluster: &[usize]| {
            let start = cluster[0].saturating_sub(reach);
            let end = cluster[cluster.len() - 1] + reach + 1;
            let end = if is_ring { end } else { end.min(width) };
            self.contract([first, second], start, end - start, self.chain.open_links(), sites)
        };
        differences.chunk_by(is_near).map(factor).product()
    }

    /// The fidelity of `length` qubits from `start`, counted around the ring, as a chain of their own.
    fn contract(
        &self,
        rows: [&[Entry]; 2],
        start: usize,
        length: usize,
        links: Links,
        sites: &mut [Vec<Site>; 2],
    ) -> f64 {
        for (row, sites) in rows.into_iter().zip(&mut *sites) {
            let value = |offset: usize| {
                let qubit = (start + offset) % self.chain.qubit_count;
                let found = row.binary_search_by_key(&qubit, |entry| entry.0 as usize);
                found.map_or(0.0, |at| f64::from_bits(row[at].1))
            };
            sites.clear();
            let mut here = value(0);
            for offset in 1..=length {
                let next = (offset < length || links == Links::Ring).then(|| value(offset));
                sites.push(match (here, next) {
                    (0.0, Some(0.0) | None) => self.empty[usize::from(next.is_none())],
                    _ => self.site(here, next),
                });
                here = next.unwrap_or(0.0);
            }
        }
        let [bra, ket] = sites;
        contraction::fidelity(Chain { qubit_count: length, links, ..self.chain }, bra, ket)
    }
}

/// The qubits on which two rows differ, ascending.
fn list_differences(mut first: &[Entry], mut second: &[Entry], differences: &mut Vec<usize>) {
    differences.clear();
    while let ([left, ..], [right, ..]) = (first, second) {
        if left != right {
            differences.push(left.0.min(right.0) as usize);
        }
        first = &first[usize::from(left.0 <= right.0)..];
        second = &second[usize::from(right.0 <= left.0)..];
    }
    differences.extend(first.iter().chain(second).map(|entry| entry.0 as usize));
}
