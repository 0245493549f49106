//! A machine's measured figures, and the noise that follows from them.

use super::Device;
use crate::circuit::{Gate, OneQubit, Operation};
use crate::noise::{GateNoise, NoiseModel, ReadoutError, Relaxation};
pub(super) use crate::schema::{Calibration, Kind, NativeGate, Qubit};
use crate::{Error, Result};

impl Calibration {
    pub(super) fn check(&self) -> Result<()> {
        let fault = |reason: String| Err(Error::Device { reason });
        if !(1..=crate::bits::WIDTH).contains(&self.qubits.len()) {
            return fault(format!("it has {} qubits", self.qubits.len()));
        }
        for (number, qubit) in self.qubits.iter().enumerate() {
            qubit.readout.check()?;
            if !(qubit.t1 > 0.0 && qubit.t2 > 0.0) {
                return fault(format!("T1 and T2 of qubit {number} must be above 0"));
            }
            if [Kind::Sx, Kind::X].iter().any(|&kind| self.gate(kind, &[number]).is_none()) {
                return fault(format!(
                    "qubit {number} lacks sx or x; the older basis of u2 and u3 is not supported"
                ));
            }
        }
        for NativeGate { kind, qubits, error, length } in &self.gates {
            let width = if matches!(kind, Kind::Cx | Kind::Cz) { 2 } else { 1 };
            let is_placed =
                crate::bits::require_distinct(qubits.iter().copied(), self.qubits.len()).is_ok();
            if !(is_placed
                && qubits.len() == width
                && (0.0..=1.0).contains(error)
                && *length >= 0.0)
            {
                return fault(format!("{kind:?} on {qubits:?} has error {error}, length {length}"));
            }
        }
        Ok(())
    }

    pub(super) fn gate(&self, kind: Kind, qubits: &[usize]) -> Option<&NativeGate> {
        self.gates.iter().find(|gate| gate.kind == kind && gate.qubits == qubits)
    }

    fn noise(&self, gate: &NativeGate) -> GateNoise {
        let size = f64::from(1 << gate.qubits.len());
        let mut process_fidelity = 1.0;
        let relaxation = gate.qubits.iter().map(|&qubit| {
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
        let qubits: Vec<_> = operation.qubits().collect();
        let is_closed = operation.controls.values() == operation.controls.mask();
        let kind = match (&operation.gate, qubits.len()) {
            (Gate::Rotation(axis, _), 1) if axis.x_mask() == 0 && axis.z_mask() != 0 => {
                return Ok(GateNoise {
                    depolarising: 0.0,
                    relaxation: vec![Relaxation::default()],
                });
            }
            (Gate::OneQubit(OneQubit::I, _), 1) => Some(Kind::Id),
            (Gate::OneQubit(OneQubit::Sx, _), 1) => Some(Kind::Sx),
            (Gate::OneQubit(OneQubit::X, _), 1) => Some(Kind::X),
            (Gate::OneQubit(OneQubit::X, _), 2) if is_closed => Some(Kind::Cx),
            (Gate::OneQubit(OneQubit::Z, _), 2) if is_closed => Some(Kind::Cz),
            _ => None,
        };
        let native = kind.and_then(|kind| self.0.gate(kind, &qubits)).ok_or_else(|| {
            let reason = format!("{} has no such gate on {qubits:?}; compile first", self.name());
            Error::Device { reason }
        })?;
        Ok(self.0.noise(native))
    }

    fn readout(&self, qubit: usize) -> ReadoutError {
        self.0.qubits.get(qubit).map(|qubit| qubit.readout).unwrap_or_default()
    }
}
