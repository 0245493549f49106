//! The derivatives of one stage, from overlaps of Pauli strings.

use std::collections::HashMap;

use num_complex::{Complex, Complex64};

use super::{distribute, symbolic_angle};
use crate::circuit::{Controls, Gate, Operation};
use crate::state::pauli_overlaps;
use crate::{Angle, PauliString, Real, Statevector, bits};

/// A projector on `c` controls is `2^c` strings. Past this, the few amplitudes that it keeps are
/// visited one by one instead.
const MOST_EXPANDED_CONTROLS: u32 = 3;

/// A gate is `exp(-i angle G / 2)`, where `G` is a Pauli string times the projector on its
/// controls, and -2 times that projector for a phase. The derivative by its angle is then
/// `Im <costate| G |state>`.
#[derive(Default)]
pub(super) struct Generators {
    strings: Vec<PauliString>,
    /// The weight of one of `strings` in the generator of a gate with this angle.
    terms: Vec<(f64, usize, Angle)>,
    many_controlled: Vec<(f64, PauliString, Controls, Angle)>,
}

impl Generators {
    pub(super) fn new(operations: &[&Operation]) -> Self {
        let mut generators = Self::default();
        let mut positions = HashMap::new();
        for &operation @ Operation { gate, controls } in operations {
            let Some(angle) = symbolic_angle(operation) else { continue };
            let (weight, string) = match gate {
                Gate::Rotation(string, _) => (1.0, string.clone()),
                _ => (-2.0, PauliString::default()),
            };
            let control_count = controls.mask().count_ones();
            if control_count > MOST_EXPANDED_CONTROLS {
                generators.many_controlled.push((weight, string, controls.clone(), angle.clone()));
                continue;
            }
            for subset in bits::subsets(controls.mask()) {
                let sign = PauliString::from_masks(0, subset).phase_on(controls.values()).re;
                let term = PauliString::from_masks(string.x_mask(), string.z_mask() | subset);
                let position = *positions.entry(term.clone()).or_insert_with(|| {
                    generators.strings.push(term);
                    generators.strings.len() - 1
                });
                let weight = sign * weight / f64::from(1 << control_count);
                generators.terms.push((weight, position, angle.clone()));
            }
        }
        generators
    }

    /// Adds these gates' share to `derivatives`.
    pub(super) fn accumulate<T: Real>(
        &self,
        state: &Statevector<T>,
        costate: &Statevector<T>,
        derivatives: &mut [f64],
    ) {
        let overlaps = pauli_overlaps(costate, state, &self.strings);
        for (weight, position, angle) in &self.terms {
            distribute(weight * overlaps[*position].im, angle, derivatives);
        }
        for (weight, string, controls, angle) in &self.many_controlled {
            let overlap = controlled_overlap(costate, state, string, controls);
            distribute(weight * overlap.im, angle, derivatives);
        }
    }
}

/// `<bra| string |ket>`, over the basis states where `controls` hold.
fn controlled_overlap<T: Real>(
    bra: &Statevector<T>,
    ket: &Statevector<T>,
    string: &PauliString,
    controls: &Controls,
) -> Complex64 {
    let at = |state: &Statevector<T>, index: u64| {
        let (re, im) = state.planes();
        Complex::new(re[index as usize].into(), im[index as usize].into())
    };
    let free = bits::lowest(ket.qubit_count()) & !controls.mask();
    let indices = bits::subsets(free).map(|rest| rest | controls.values());
    indices
        .map(|index| {
            at(bra, index ^ string.x_mask()).conj() * string.phase_on(index) * at(ket, index)
        })
        .sum()
}
