//! The inner loop, vectorised across pairs: one bra in each lane, against one ket.
//!
//! Bit `l` of an index into the carried vector belongs to layer `l`: first the ket's layers, then
//! the middle one, where the two last diagonals meet, then the bra's. The middle layer and every
//! second one from it hold a spin. The others hold a bond, the term of `cos J + i sin J Z Z` that
//! was taken; in that basis the sign which joins neighbouring layers is a mere exchange.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex;
use pulp::{Scalar, Simd, WithSimd};

use super::site::{CONJUGATE, Linked, Site};
use super::{Chain, Links};

/// The qubits between two flushes of vanishing values, which as subnormals would be slow.
const FLUSH_EVERY: usize = 64;
/// Adding and subtracting this rounds all that is below 1e-136 to zero.
const FLUSH: f64 = 1e-120;

type Vector<S> = <S as Simd>::f64s;
type Entry<S> = Complex<Vector<S>>;

/// The fidelities of a few bras with many kets.
pub(super) struct Tile<'a, 'b> {
    pub(super) chain: Chain,
    pub(super) bras: &'a [Site],
    pub(super) kets: &'a [Site],
    pub(super) output: ArrayViewMut2<'b, f64>,
}

impl WithSimd for Tile<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (Chain { qubit_count, links, .. }, lanes) = (self.chain, S::F64_LANES);
        let mut packed = vec![Site::<Vector<S>>::zeroed(); qubit_count];
        let mut carried = Vec::new();
        let outputs = self.output.axis_chunks_iter_mut(Axis(0), lanes);
        for (bras, mut output) in self.bras.chunks(lanes * qubit_count).zip(outputs) {
            pack::<S>(bras, bra_signs(links), &mut packed);
            for (ket, column) in self.kets.chunks(qubit_count).zip(output.columns_mut()) {
                let pairs = Pairs { simd, bras: &packed, ket, ring: links == Links::Ring };
                let fidelities = pairs.fidelities(self.chain, &mut carried);
                for (slot, &fidelity) in column.into_iter().zip(cast_slice(&[fidelities])) {
                    *slot = f64::clamp(fidelity, 0.0, 1.0);
                }
            }
        }
    }
}

/// The fidelity of one pair, without vectors. The bra's sites are left conjugated.
pub(super) fn fidelity(chain: Chain, bra: &mut [Site], ket: &[Site]) -> f64 {
    bra.iter_mut().for_each(|site| *site = signed(*site, bra_signs(chain.links)));
    let pair = Pairs { simd: Scalar, bras: bra, ket, ring: chain.links == Links::Ring };
    pair.fidelities(chain, &mut Vec::new())
}

/// The vector with which a line of two repetitions starts. The overlap is its last one's first entry.
pub(super) fn start_of_line() -> [Complex<f64>; 8] {
    std::array::from_fn(|index| f64::from(index & bond_layers(2) == 0).into())
}

/// The columns of the matrix that carries the vector of two repetitions across one qubit.
pub(super) fn transfer(bra: Site, ket: Site) -> [[Complex<f64>; 8]; 8] {
    let pair = Pairs { simd: Scalar, bras: &[signed(bra, CONJUGATE)], ket: &[ket], ring: false };
    std::array::from_fn(|column| {
        let mut carried = std::array::from_fn(|index| f64::from(index == column).into());
        pair.carry(2, &mut carried);
        carried
    })
}

fn bra_signs(links: Links) -> Site {
    if links == Links::None { [1.0; 6] } else { CONJUGATE }
}

fn signed(site: Site, signs: Site) -> Site {
    std::array::from_fn(|field| signs[field] * site[field])
}

/// Puts each of `states`, times `signs`, into one lane of `packed`.
#[inline(always)]
fn pack<S: Simd>(states: &[Site], signs: Site, packed: &mut [Site<Vector<S>>]) {
    for (lane, state) in states.chunks(packed.len()).enumerate() {
        for (vectors, site) in packed.iter_mut().zip(state) {
            let numbers: &mut [f64] = cast_slice_mut(vectors);
            for field in 0..site.len() {
                numbers[field * S::F64_LANES + lane] = signs[field] * site[field];
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Pairs<'a, S: Simd> {
    simd: S,
    bras: &'a [Site<Vector<S>>],
    ket: &'a [Site],
    ring: bool,
}

impl<S: Simd> Pairs<'_, S> {
    #[inline(always)]
    fn fidelities(self, chain: Chain, carried: &mut Vec<Entry<S>>) -> Vector<S> {
        let zero = Complex::new(Zeroable::zeroed(), Zeroable::zeroed());
        // With a constant size, the loops unroll and the vector stays in registers.
        match (chain.links, chain.repetitions) {
            (Links::None, _) => self.of_products(),
            (_, 1) => self.of_chains(1, &mut [zero; 2]),
            (_, 2) => self.of_chains(2, &mut [zero; 8]),
            (_, repetitions) => {
                carried.resize(chain.carried(), zero);
                self.of_chains(repetitions, carried)
            }
        }
    }

    /// The product of `(1 + a.b) / 2` over the qubits' Bloch vectors.
    #[inline(always)]
    fn of_products(self) -> Vector<S> {
        let simd = self.simd;
        let mut product = simd.splat_f64s(1.0);
        for (bras, ket) in self.bras.chunks(FLUSH_EVERY).zip(self.ket.chunks(FLUSH_EVERY)) {
            for (bra, ket) in bras.iter().zip(ket) {
                let mut factor = simd.splat_f64s(0.5);
                for axis in 0..3 {
                    factor = simd.mul_add_e_f64s(bra[axis], simd.splat_f64s(ket[axis]), factor);
                }
                product = simd.mul_f64s(product, factor);
            }
            product = self.flushed(product);
        }
        product
    }

    /// A line starts with any spins and no bonds. A ring sums the diagonal of the whole transfer.
    #[inline(always)]
    fn of_chains(self, repetitions: usize, carried: &mut [Entry<S>]) -> Vector<S> {
        let (simd, bonds) = (self.simd, bond_layers(repetitions));
        let mut overlap = Complex::new(Zeroable::zeroed(), Zeroable::zeroed());
        for pass in 0..if self.ring { carried.len() } else { 1 } {
            for (index, entry) in carried.iter_mut().enumerate() {
                let starts = if self.ring { index == pass } else { index & bonds == 0 };
                *entry = Complex::new(simd.splat_f64s(f64::from(starts)), Zeroable::zeroed());
            }
            self.carry(repetitions, carried);
            // Indexing by a variable would force the vector out of the registers.
            for (index, &entry) in carried.iter().enumerate() {
                if index == pass {
                    overlap = self.add(overlap, entry);
                }
            }
        }
        simd.mul_add_e_f64s(overlap.re, overlap.re, simd.mul_f64s(overlap.im, overlap.im))
    }

    #[inline(always)]
    fn carry(self, repetitions: usize, carried: &mut [Entry<S>]) {
        for (bras, ket) in self.bras.chunks(FLUSH_EVERY).zip(self.ket.chunks(FLUSH_EVERY)) {
            for (&bra, ket) in bras.iter().zip(ket) {
                let mut spread = Site::zeroed();
                for field in 0..ket.len() {
                    spread[field] = self.simd.splat_f64s(ket[field]);
                }
                self.cross_qubit(repetitions, Linked(spread), Linked(bra), carried);
            }
            for entry in carried.iter_mut() {
                *entry = Complex::new(self.flushed(entry.re), self.flushed(entry.im));
            }
        }
    }

    #[inline(always)]
    fn cross_qubit(
        self,
        repetitions: usize,
        ket: Linked<Vector<S>>,
        bra: Linked<Vector<S>>,
        carried: &mut [Entry<S>],
    ) {
        let middle = repetitions - 1;
        for distance in (0..repetitions / 2).map(|bond| 2 * bond + 1) {
            self.step_bonds(middle - distance, ket, carried);
            self.step_bonds(middle + distance, bra, carried);
        }
        for distance in (0..middle / 2).map(|spin| 2 * spin + 2) {
            self.step_spins(middle - distance, ket, carried);
            self.step_spins(middle + distance, bra, carried);
        }
        let field = self.multiply(ket.field_phase(), bra.field_phase());
        let coupling = self.multiply(ket.coupling_phase(), bra.coupling_phase());
        for pair in 0..carried.len() / 2 {
            // The bonds' weights go into two coefficients here, not into all the entries.
            let (up, down) = pair_in(middle, pair);
            let mut weighted = coupling;
            for distance in (0..repetitions / 2).map(|bond| 2 * bond + 1) {
                if up >> (middle - distance) & 1 == 1 {
                    weighted = self.scale(weighted, ket.coupling_tangent());
                }
                if up >> (middle + distance) & 1 == 1 {
                    weighted = self.scale(weighted, bra.coupling_tangent());
                }
            }
            [carried[up], carried[down]] = self.mix(carried[up], carried[down], field, weighted);
        }
    }

    /// `diag(1, i) X^s (1 + i tan h X)`, where `s` is the parity of the neighbouring spins.
    #[inline(always)]
    fn step_bonds(self, layer: usize, site: Linked<Vector<S>>, carried: &mut [Entry<S>]) {
        let (simd, tangent, neighbours) = (self.simd, site.field_tangent(), 0b101 << layer >> 1);
        for pair in 0..carried.len() / 2 {
            let (low, high) = pair_in(layer, pair);
            let (mut a, mut b) = (carried[low], carried[high]);
            if usize::count_ones(low & neighbours) == 1 {
                (a, b) = (b, a);
            }
            carried[low] = Complex {
                re: simd.negate_mul_add_e_f64s(tangent, b.im, a.re),
                im: simd.mul_add_e_f64s(tangent, b.re, a.im),
            };
            carried[high] = Complex {
                re: simd.negate_mul_add_e_f64s(tangent, a.re, simd.neg_f64s(b.im)),
                im: simd.negate_mul_add_e_f64s(tangent, a.im, b.re),
            };
        }
    }

    #[inline(always)]
    fn step_spins(self, layer: usize, site: Linked<Vector<S>>, carried: &mut [Entry<S>]) {
        for pair in 0..carried.len() / 2 {
            let (up, down) = pair_in(layer, pair);
            [carried[up], carried[down]] =
                self.mix(carried[up], carried[down], site.field_phase(), site.coupling_phase());
        }
    }

    /// The field's phase on `down`, then `exp(i J z z')` summed over this spin `z`, for each `z'`.
    #[inline(always)]
    fn mix(self, up: Entry<S>, down: Entry<S>, field: Entry<S>, link: Entry<S>) -> [Entry<S>; 2] {
        let (simd, down) = (self.simd, self.multiply(down, field));
        let even = self.scale(self.add(up, down), link.re);
        let odd = Complex::new(simd.sub_f64s(up.re, down.re), simd.sub_f64s(up.im, down.im));
        let next_up = Complex {
            re: simd.negate_mul_add_e_f64s(link.im, odd.im, even.re),
            im: simd.mul_add_e_f64s(link.im, odd.re, even.im),
        };
        let next_down = Complex {
            re: simd.mul_add_e_f64s(link.im, odd.im, even.re),
            im: simd.negate_mul_add_e_f64s(link.im, odd.re, even.im),
        };
        [next_up, next_down]
    }

    #[inline(always)]
    fn add(self, a: Entry<S>, b: Entry<S>) -> Entry<S> {
        Complex::new(self.simd.add_f64s(a.re, b.re), self.simd.add_f64s(a.im, b.im))
    }

    #[inline(always)]
    fn scale(self, a: Entry<S>, factor: Vector<S>) -> Entry<S> {
        Complex::new(self.simd.mul_f64s(a.re, factor), self.simd.mul_f64s(a.im, factor))
    }

    #[inline(always)]
    fn multiply(self, a: Entry<S>, b: Entry<S>) -> Entry<S> {
        let partial = self.scale(b, a.re);
        Complex {
            re: self.simd.negate_mul_add_e_f64s(a.im, b.im, partial.re),
            im: self.simd.mul_add_e_f64s(a.im, b.re, partial.im),
        }
    }

    #[inline(always)]
    fn flushed(self, vector: Vector<S>) -> Vector<S> {
        let flush = self.simd.splat_f64s(FLUSH);
        self.simd.sub_f64s(self.simd.add_f64s(vector, flush), flush)
    }
}

/// The mask of the layers at an odd distance from the middle.
#[inline(always)]
fn bond_layers(repetitions: usize) -> usize {
    (usize::MAX / 3) << (repetitions % 2)
}

/// The two indices that differ in the bit `layer` and have `pair` as their other bits.
#[inline(always)]
fn pair_in(layer: usize, pair: usize) -> (usize, usize) {
    let low = pair + (pair >> layer << layer);
    (low, low | 1 << layer)
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::chain::Angles;

    #[test]
    fn every_instruction_set_agrees_with_scalar_code() {
        for (repetitions, links) in [(2, Links::Line), (3, Links::Ring), (2, Links::None)] {
            let chain = Chain::new(5, repetitions, links).unwrap();
            let angles = |state: usize, qubits: &mut [Angles]| {
                qubits
                    .fill(Angles { field: 0.1 * state as f64, coupling: 1.0 / (state + 1) as f64 });
            };
            let sites = &chain.prepare(7, angles).unwrap().sites;
            let run = |dispatch: &dyn Fn(Tile)| {
                let mut output = Array2::zeros((7, 7));
                dispatch(Tile { chain, bras: sites, kets: sites, output: output.view_mut() });
                output
            };
            let scalar = run(&|tile| tile.with_simd(pulp::Scalar));
            let agrees = |found: Array2<f64>| (found - &scalar).iter().all(|gap| gap.abs() < 1e-13);
            assert!(agrees(run(&|tile| pulp::Arch::new().dispatch(tile))));
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = pulp::x86::V3::try_new() {
                assert!(agrees(run(&|tile| Simd::vectorize(avx2, tile))));
            }
        }
    }
}
