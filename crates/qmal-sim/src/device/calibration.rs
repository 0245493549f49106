//! A machine's measured figures, and the noise that follows from them.

use super::Device;
use crate::circuit::{Controls, Gate, OneQubit, Operation};
use crate::noise::{GateNoise, NoiseModel, ReadoutError, Relaxation};
pub(super) use crate::schema::{Calibration, Kind, NativeGate, Qubit};
use crate::{Error, Pauli, Result, bits};

impl Kind {
    fn qubit_count(self) -> usize {
        if self.is_link() || self == Self::Rzz { 2 } else { 1 }
    }

    /// Whether it is a gate that the compiler joins two qubits by.
    pub(super) fn is_link(self) -> bool {
        matches!(self, Self::Cx | Self::Cz | Self::Ecr)
    }

    fn of(Operation { gate, controls }: &Operation) -> Option<Self> {
        match (gate, controls.len()) {
            _ if !controls.are_closed() => None,
            (Gate::OneQubit(OneQubit::I, _), 0) => Some(Self::Id),
            (Gate::OneQubit(OneQubit::Sx, _), 0) => Some(Self::Sx),
            (Gate::OneQubit(OneQubit::X, _), 0) => Some(Self::X),
            (Gate::OneQubit(OneQubit::X, _), 1) => Some(Self::Cx),
            (Gate::OneQubit(OneQubit::Z, _), 1) => Some(Self::Cz),
            (_, 0) if gate.is_ecr() => Some(Self::Ecr),
            _ if rotates_about(gate, controls, &[Pauli::X]) => Some(Self::Rx),
            _ if rotates_about(gate, controls, &[Pauli::Z; 2]) => Some(Self::Rzz),
            _ => None,
        }
    }
}

fn rotates_about(gate: &Gate, controls: &Controls, letters: &[Pauli]) -> bool {
    let Gate::Rotation(axis, _) = gate else { return false };
    controls.is_empty() && axis.factors().map(|(_, letter)| letter).eq(letters.iter().copied())
}

impl Calibration {
    pub(super) fn check(&self) -> Result<()> {
        let fault = |reason: String| Err(Error::Device { reason });
        if !(1..=Device::MAX_QUBITS).contains(&self.qubits.len()) {
            let (count, limit) = (self.qubits.len(), Device::MAX_QUBITS);
            return fault(format!("it has {count} qubits, and must have from 1 to {limit}"));
        }
        self.qubits.iter().try_for_each(|qubit| qubit.readout.check())?;
        let mut is_named = vec![false; self.qubits.len()];
        for NativeGate { kind, qubits, error, length } in &self.gates {
            if !(bits::require_distinct(qubits.iter().copied(), self.qubits.len()).is_ok()
                && qubits.len() == kind.qubit_count()
                && (0.0..=1.0).contains(error)
                && *length >= 0.0)
            {
                return fault(format!("{kind:?} on {qubits:?} has error {error}, length {length}"));
            }
            qubits.iter().for_each(|&qubit| is_named[qubit] = true);
        }
        for (number, qubit) in self.qubits.iter().enumerate().filter(|&(at, _)| is_named[at]) {
            if !(qubit.t1 > 0.0 && qubit.t2 > 0.0 && self.works(number)) {
                return fault(format!("qubit {number} needs sx, x, and a T1 and T2 above 0"));
            }
        }
        if self.gates.is_empty() {
            let reason =
                "no qubit works and has sx and x; the older basis of u2 and u3 is not supported";
            return fault(reason.into());
        }
        Ok(())
    }

    /// Whether gates can act on a qubit.
    pub(super) fn works(&self, qubit: usize) -> bool {
        [Kind::Sx, Kind::X].iter().all(|&kind| self.gate(kind, &[qubit]).is_some())
    }

    /// The noise of an operation that the machine has, on those qubits.
    pub(super) fn noise_of(&self, operation: &Operation) -> Option<GateNoise> {
        let qubits: Vec<_> = operation.qubits().collect();
        if rotates_about(&operation.gate, &operation.controls, &[Pauli::Z]) {
            let none = GateNoise { depolarising: 0.0, relaxation: vec![Relaxation::default()] };
            return self.works(qubits[0]).then_some(none);
        }
        let kind = Kind::of(operation)?;
        let mirrored = || match kind {
            Kind::Cz | Kind::Rzz => self.gate(kind, &[qubits[1], qubits[0]]),
            _ => None,
        };
        Some(self.noise(self.gate(kind, &qubits).or_else(mirrored)?, &qubits))
    }

    pub(super) fn gate(&self, kind: Kind, qubits: &[usize]) -> Option<&NativeGate> {
        self.gates.iter().find(|gate| gate.kind == kind && gate.qubits == qubits)
    }

    fn noise(&self, gate: &NativeGate, qubits: &[usize]) -> GateNoise {
        let size = f64::from(1 << qubits.len());
        let mut process_fidelity = 1.0;
        let relaxation = qubits.iter().map(|&qubit| {
            let Qubit { t1, t2, .. } = self.qubits[qubit];
            let t2 = t2.min(2.0 * t1);
            let (excited, coherent) = ((-gate.length / t1).exp(), (-gate.length / t2).exp());
            process_fidelity *= (1.0 + 2.0 * coherent + excited) / 4.0;
            let pure_dephasing = (gate.length * (0.5 / t1 - 1.0 / t2)).exp().min(1.0);
            Relaxation { damping: 1.0 - excited, dephasing: (1.0 - pure_dephasing) / 2.0 }
        });
        let relaxation = relaxation.collect();
        let fidelity = (size * process_fidelity + 1.0) / (size + 1.0);
        let unexplained = gate.error.min(size / (size + 1.0)) - (1.0 - fidelity);
        let most = size * size / (size * size - 1.0);
        let depolarising =
            (size * unexplained / (size * fidelity - 1.0).max(1e-12)).clamp(0.0, most);
        GateNoise { depolarising, relaxation }
    }
}

impl NoiseModel for Device {
    fn after(&self, operation: &Operation) -> Result<GateNoise> {
        self.0.noise_of(operation).ok_or_else(|| {
            let qubits: Vec<_> = operation.qubits().collect();
            let reason = format!("{} has no such gate on {qubits:?}; compile first", self.name());
            Error::Device { reason }
        })
    }

    fn readout(&self, qubit: usize) -> ReadoutError {
        self.0.qubits.get(qubit).map(|qubit| qubit.readout).unwrap_or_default()
    }
}
