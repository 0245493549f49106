//! The state of a two-valued row under a map that treats all qubits alike.
//!
//! It is symmetric among the qubits of each value. So it has one amplitude for each number of ones
//! in the smaller of those two groups and each number in the larger.

use std::f64::consts::FRAC_PI_4;

use ndarray::{Array2, Array3, ArrayView3, Axis, s};
use qmal_core::{Error, Result};
use qmal_linalg::{Update, multiply};
use qmal_sim::{Complex64, Pauli};

use super::hadamard::hadamard;
use super::vectorised;
use crate::map::{Pairwise, TwoValues};

/// An amplitude below this is left out at the ends of the larger group's range.
const NEGLIGIBLE: f64 = 1e-18;

/// The map's circuit for rows of two values.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Layers {
    pub(super) qubit_count: usize,
    pub(super) layers: Vec<Layer>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layer {
    /// H on every qubit.
    Hadamard,
    /// `exp(i h Z)` on every qubit and `exp(i J Z Z)` on every pair. Each angle is at the index that
    /// counts the high features among its qubits.
    Phases { fields: [f64; 2], couplings: [f64; 3] },
}

impl Layers {
    /// `None` if an angle is not finite.
    pub(super) fn new(map: Pairwise<'_>, TwoValues { low, high }: TwoValues) -> Option<Self> {
        let turn = |angle| Layer::Phases { fields: [angle; 2], couplings: [0.0; 3] };
        let mut layers = Self { qubit_count: map.qubit_count, layers: Vec::new() };
        for _ in 0..map.map.repetitions {
            layers.push(Layer::Hadamard);
            for (letter, is_pair) in map.words() {
                let (mut fields, mut couplings) = ([0.0; 2], [0.0; 3]);
                if is_pair {
                    couplings = [[low; 2], [low, high], [high; 2]].map(|pair| map.angle(pair));
                } else {
                    fields = [low, high].map(|value| map.angle([value]));
                }
                fields.iter().chain(&couplings).all(|angle| angle.is_finite()).then_some(())?;
                // X is Z between two H, and Y is X between two quarter turns.
                let (phases, h) = (Layer::Phases { fields, couplings }, Layer::Hadamard);
                let word = match letter {
                    Pauli::X => vec![h, phases, h],
                    Pauli::Y => vec![turn(FRAC_PI_4), h, phases, h, turn(-FRAC_PI_4)],
                    _ => vec![phases],
                };
                word.into_iter().for_each(|layer| layers.push(layer));
            }
        }
        Some(layers)
    }

    fn push(&mut self, layer: Layer) {
        match (self.layers.last_mut(), layer) {
            (Some(Layer::Hadamard), Layer::Hadamard) => drop(self.layers.pop()),
            (
                Some(Layer::Phases { fields, couplings }),
                Layer::Phases { fields: more, couplings: pairs },
            ) => {
                let sums = fields.iter_mut().chain(couplings);
                sums.zip(more.iter().chain(&pairs)).for_each(|(sum, angle)| *sum += angle);
            }
            _ => self.layers.push(layer),
        }
    }

    /// The memory of the largest matrix of a layer of H.
    pub(super) fn hadamard_bytes(&self) -> u128 {
        2 * (self.qubit_count as u128 + 2).pow(2)
    }
}

pub(super) struct State {
    /// The sizes of the two groups of qubits.
    pub(super) small: usize,
    pub(super) large: usize,
    /// Whether the small group is that of the high features.
    pub(super) small_is_high: bool,
    /// The real and the imaginary plane, by the ones in the small group and then in the large.
    planes: Array3<f64>,
    /// The ones in the large group at the planes' first column. Outside them, amplitudes are 0.
    first: usize,
}

impl State {
    /// About the memory of one state.
    pub(super) fn bytes(qubit_count: usize, weight: usize) -> u128 {
        16 * (weight.min(qubit_count - weight) as u128 + 8) * (qubit_count as u128 + 2)
    }

    /// The state of a row with `weight` high features, in O(weight x qubits^2) a layer.
    pub(super) fn new(layers: &Layers, weight: usize) -> Result<Self> {
        let rest = layers.qubit_count - weight;
        let (small, large) = (weight.min(rest), weight.max(rest));
        let mut planes = Array3::zeros((2, small + 1, 1));
        planes[[0, 0, 0]] = 1.0;
        let mut state = Self { small, large, small_is_high: weight <= rest, planes, first: 0 };
        for &layer in &layers.layers {
            match layer {
                Layer::Hadamard => state.apply_hadamard()?,
                Layer::Phases { mut fields, mut couplings } => {
                    if !state.small_is_high {
                        fields.reverse();
                        couplings.reverse();
                    }
                    state.apply_phases(fields, couplings);
                }
            }
        }
        let is_finite = state.planes.iter().all(|part| part.is_finite());
        qmal_core::ensure::well_formed("feature map", is_finite, "an angle is not finite")?;
        Ok(state)
    }

    /// The amplitude of so many ones in the small group and in the large.
    #[inline]
    pub(super) fn amplitude(&self, small: usize, large: usize) -> Complex64 {
        let part = |plane| self.planes.get((plane, small, large.wrapping_sub(self.first)));
        Complex64::new(part(0).map_or(0.0, |&re| re), part(1).map_or(0.0, |&im| im))
    }

    fn apply_hadamard(&mut self) -> Result<()> {
        let (_, height, length) = self.planes.dim();
        let of_small = hadamard(self.small, 0, Array2::eye(height).view())?;
        let mut rows = Array2::zeros((2 * height, length));
        for (rows, plane) in
            rows.axis_chunks_iter_mut(Axis(0), height).zip(self.planes.outer_iter())
        {
            multiply(rows, Update::Overwrite, of_small.t(), plane).map_err(Error::other)?;
        }
        let planes = hadamard(self.large, self.first, rows.view())?
            .into_shape_with_order((2, height, self.large + 1))
            .map_err(Error::other)?;
        let matters = |column: ndarray::ArrayView2<'_, f64>| {
            column.iter().any(|part| part.abs() > NEGLIGIBLE)
        };
        let first = planes.axis_iter(Axis(2)).position(matters).unwrap_or(0);
        let last = planes.axis_iter(Axis(2)).rposition(matters).unwrap_or(self.large);
        self.first = first;
        self.planes = match (first, last) == (0, self.large) {
            true => planes,
            false => planes.slice(s![.., .., first..=last]).as_standard_layout().into_owned(),
        };
        Ok(())
    }

    /// The angles are at the index that counts their qubits in the small group.
    ///
    /// With `Z` the sum of all qubits' Z and `S` that of the small group, the phase is
    /// `J Z^2 / 2 + h Z + (dJ Z + dh) S + ddJ S^2 / 2`, but for a constant.
    fn apply_phases(&mut self, fields: [f64; 2], couplings: [f64; 3]) {
        let (field_step, coupling_step) = (fields[1] - fields[0], couplings[1] - couplings[0]);
        let curvature = (couplings[2] - couplings[1]) - coupling_step;
        let (small, length) = (self.small as f64, self.planes.dim().2);
        let total_z = |at: usize| (self.small + self.large) as f64 - 2.0 * (self.first + at) as f64;
        // By the ones in both groups: the phase at the current S, and its change to the next.
        let [mut re, mut im, mut step_re, mut step_im] = [(); 4].map(|()| Vec::new());
        for z in (0..length + self.small).map(total_z) {
            let slope = coupling_step * z + field_step;
            let phase = cis_of_product(couplings[0], z * z / 2.0)
                * Complex64::cis(fields[0] * z + slope * small);
            let step = Complex64::cis(-2.0 * slope);
            re.push(phase.re);
            im.push(phase.im);
            step_re.push(step.re);
            step_im.push(step.im);
        }
        let (real, imaginary) = self.planes.view_mut().split_at(Axis(0), 1);
        let [real, imaginary] = [real, imaginary].map(|plane| {
            plane.into_slice().expect("planes are row-major").chunks_exact_mut(length)
        });
        vectorised(
            #[inline(always)]
            || {
                for (ones, (real, imaginary)) in real.zip(imaginary).enumerate() {
                    let own = Complex64::cis(curvature * (small - 2.0 * ones as f64).powi(2) / 2.0);
                    let phases = re[ones..].iter().zip(&im[ones..]);
                    for ((real, imaginary), (&re, &im)) in
                        real.iter_mut().zip(imaginary).zip(phases)
                    {
                        let turned =
                            Complex64::new(*real, *imaginary) * (own * Complex64::new(re, im));
                        (*real, *imaginary) = (turned.re, turned.im);
                    }
                    for ((re, im), step) in
                        re.iter_mut().zip(&mut im).zip(step_re.iter().zip(&step_im))
                    {
                        let next = Complex64::new(*re, *im) * Complex64::new(*step.0, *step.1);
                        (*re, *im) = (next.re, next.im);
                    }
                }
            },
        );
    }

    /// The expectations of X, Y and Z on a qubit whose feature is low, and on one whose is high.
    pub(super) fn bloch_vectors(&self) -> [[f64; 3]; 2] {
        let of_small = bloch_vector(self.small, 0, self.planes.view());
        let of_large =
            bloch_vector(self.large, self.first, self.planes.view().permuted_axes([0, 2, 1]));
        if self.small_is_high { [of_large, of_small] } else { [of_small, of_large] }
    }
}

/// That of a qubit in a group of `size`, whose ones from `first` on are the planes' rows.
fn bloch_vector(size: usize, first: usize, planes: ArrayView3<'_, f64>) -> [f64; 3] {
    let row = |plane: usize, at: usize| planes.slice(s![plane, at, ..]);
    let mut sums = [0.0; 3];
    for (at, ones) in (0..planes.dim().1).zip(first..) {
        let (re, im) = (row(0, at), row(1, at));
        sums[2] += (re.dot(&re) + im.dot(&im)) * (size as f64 - 2.0 * ones as f64);
        if at + 1 < planes.dim().1 {
            let (next_re, next_im) = (row(0, at + 1), row(1, at + 1));
            let raising = 2.0 * (((ones + 1) * (size - ones)) as f64).sqrt();
            sums[0] += raising * (re.dot(&next_re) + im.dot(&next_im));
            sums[1] += raising * (re.dot(&next_im) - im.dot(&next_re));
        }
    }
    sums.map(|sum| sum / size.max(1) as f64)
}

/// `exp(i a b)`. The product can be millions of radians, so its rounding error is kept.
fn cis_of_product(a: f64, b: f64) -> Complex64 {
    let product = a * b;
    Complex64::cis(product) * Complex64::cis(a.mul_add(b, -product))
}
