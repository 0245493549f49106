//! Evolution under any sum of Pauli-Z products, as one table of phases.

use num_complex::{Complex, Complex64};
use qmal_runtime::MemoryBudget;

use super::Statevector;
use super::blocks::{BLOCK, block, blocks_mut, for_each};
use crate::error::require_finite;
use crate::kernels::{Kernels, PlanesMut, kernels_for};
use crate::{Error, Real, Result, SimdLevel};

/// The diagonal of `exp(i sum_S phi_S prod_{q in S} Z_q)`, kept so that it can be applied often.
///
/// A term is `(S, phi_S)`, where bit `q` of `S` stands for qubit `q`. Building takes one sine and
/// cosine per term and, for terms on one or two qubits, about two complex products per amplitude.
/// The table is as large as a state.
///
/// ```
/// use qmal_runtime::MemoryBudget;
/// use qmal_sim::{Statevector, ZEvolution};
///
/// // Two repetitions of a ZZ feature map.
/// let mut phases = ZEvolution::<f64>::identity(2, MemoryBudget::default())?;
/// phases.set(&[(0b01, 0.3), (0b10, 0.5), (0b11, 0.15)])?;
/// let mut state = Statevector::zero(2, MemoryBudget::default())?;
/// phases.prepare_uniform(&mut state)?;
/// state.apply_hadamard_layer();
/// phases.apply(&mut state)?;
/// assert!((state.inner_product(&state)?.re - 1.0).abs() < 1e-12);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ZEvolution<T: Real> {
    table: Statevector<T>,
}

impl<T: Real> ZEvolution<T> {
    /// The evolution with no terms. Refused if its table exceeds `budget`.
    pub fn identity(qubit_count: usize, budget: MemoryBudget) -> Result<Self> {
        let mut table = Statevector::zero(qubit_count, budget)?;
        table.planes_mut().0.fill(T::one());
        Ok(Self { table })
    }

    /// Replaces the terms, in the same memory. They may come in any order and may repeat.
    pub fn set(&mut self, terms: &[(usize, f64)]) -> Result<()> {
        let qubit_count = self.table.qubit_count();
        if let Some(&(subset, _)) = terms.iter().find(|(subset, _)| subset >> qubit_count != 0) {
            return Err(Error::NoSuchQubit { qubit: subset.ilog2() as usize, qubit_count });
        }
        terms.iter().try_for_each(|&(_, angle)| require_finite("an angle", angle))?;
        let mut terms = terms.to_vec();
        terms.sort_by_key(|&(subset, _)| subset);
        let kernels = [T::kernels(SimdLevel::SCALAR), T::kernels(SimdLevel::default())];
        fill(&kernels, &terms, self.table.complex_planes_mut());
        Ok(())
    }

    /// Multiplies each amplitude of `state` by its phase.
    pub fn apply(&self, state: &mut Statevector<T>) -> Result<()> {
        state.require_qubits(self.table.qubit_count())?;
        let length = state.dimension();
        let kernels = kernels_for::<T>(length);
        for_each(length, blocks_mut(state.complex_planes_mut()).enumerate(), |(index, values)| {
            kernels.multiply(values, block(self.table.complex_planes(), index * BLOCK));
        });
        Ok(())
    }

    /// Overwrites `state` with this evolution of `H|0...0>`, in one pass.
    pub fn prepare_uniform(&self, state: &mut Statevector<T>) -> Result<()> {
        state.require_qubits(self.table.qubit_count())?;
        let scale = state.uniform_amplitude();
        state.overwrite(&self.table, |phase| phase * scale);
        Ok(())
    }
}

/// Tabulates sorted `terms`, ignoring the qubits beyond the table. The terms without the top qubit
/// give a half-size table A and those with it a table B; the whole is `A B` and then `A conj(B)`.
fn fill<T: Real>(kernels: &[Box<dyn Kernels<T>>; 2], terms: &[(usize, f64)], table: PlanesMut<T>) {
    let (length, half) = (table.re.len(), table.re.len() / 2);
    if let Some(phase) = constant(terms, length) {
        table.re.fill(phase.re);
        return table.im.fill(phase.im);
    }
    let (without, with) = terms.split_at(terms.partition_point(|(subset, _)| subset & half == 0));
    let ((a_re, b_re), (a_im, b_im)) = (table.re.split_at_mut(half), table.im.split_at_mut(half));
    fill(kernels, without, Complex::new(a_re, a_im));
    let constant = constant(with, half);
    if constant.is_none() {
        fill(kernels, with, Complex::new(b_re, b_im));
    }
    let kernels = &kernels[usize::from(half >= kernels[1].lanes())];
    let halves = blocks_mut(Complex::new(a_re, a_im)).zip(blocks_mut(Complex::new(b_re, b_im)));
    for_each(length, halves, |(a, b)| kernels.split_phases(a, b, constant));
}

/// The one phase of a table of `length` entries, if no term varies within it.
fn constant<T: Real>(terms: &[(usize, f64)], length: usize) -> Option<Complex<T>> {
    terms.last().is_none_or(|(subset, _)| subset & (length - 1) == 0).then(|| {
        let phase = Complex64::cis(terms.iter().map(|(_, angle)| angle).sum());
        Complex::new(T::from_f64(phase.re), T::from_f64(phase.im))
    })
}
