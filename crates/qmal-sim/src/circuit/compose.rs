//! Circuits made from other circuits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{
    Angle, Branch, Circuit, Condition, Controls, Instruction, Operation, Parameter, check_values,
};
use crate::{Error, Result, bits};

impl Circuit {
    /// Appends `other` on the lowest qubits.
    ///
    /// Parameters and classical bits of the same index are shared; [`Circuit::substitute`]
    /// gives a circuit other parameters.
    pub fn append(&mut self, other: &Circuit) -> &mut Self {
        self.append_mapped(other, Instruction::clone)
    }

    /// Appends `other`, with its qubit `k` on `qubits[k]`.
    pub fn append_on(&mut self, other: &Circuit, qubits: &[usize]) -> &mut Self {
        self.record(|circuit| {
            if qubits.len() != other.qubit_count {
                return Err(Error::QubitCount { expected: other.qubit_count, found: qubits.len() });
            }
            bits::require_distinct(qubits.iter().copied(), circuit.qubit_count)
        })
        .append_mapped(other, |instruction| instruction.moved(qubits))
    }

    /// Adds the gates of `body`, to act only where each of `ones` is 1 and each of `zeros` is 0.
    ///
    /// ```
    /// # use qmal_sim::Circuit;
    /// let mut circuit = Circuit::new(4);
    /// circuit.controlled(&[0], &[1], |body| body.h(2).swap(2, 3));
    /// ```
    pub fn controlled(
        &mut self,
        ones: &[usize],
        zeros: &[usize],
        body: impl FnOnce(&mut Circuit) -> &mut Circuit,
    ) -> &mut Self {
        let body = self.scoped(body);
        self.record(|circuit| {
            let added = Controls::new(ones, zeros)?;
            circuit.parameter_count = body.parameter_count;
            body.operations()?.try_for_each(|Operation { gate, controls }| {
                circuit.try_push(
                    Operation { gate: gate.clone(), controls: controls.and(&added)? }.into(),
                )
            })
        })
    }

    /// Adds the instructions of `body`, each to run only if the classical `bits` spell `value`
    /// when its turn comes.
    ///
    /// ```
    /// # use qmal_sim::Circuit;
    /// let mut circuit = Circuit::new(2);
    /// circuit.h(0).measure(0, 0).when(0..1, 1, |body| body.x(1));
    /// ```
    pub fn when(
        &mut self,
        bits: Range<usize>,
        value: u64,
        body: impl FnOnce(&mut Circuit) -> &mut Circuit,
    ) -> &mut Self {
        let body = self.scoped(body);
        self.record(|circuit| {
            let condition = Condition::equals(bits, value)?;
            circuit.append_mapped(&body, |instruction| {
                let (condition, then) = (condition.clone(), vec![instruction.clone()]);
                Branch { condition, then, otherwise: Vec::new() }.into()
            });
            Ok(())
        })
    }

    /// Adds a [`Branch`]: `then` runs if `condition` holds, and `otherwise` if it fails.
    ///
    /// ```
    /// # use qmal_sim::{Circuit, circuit::Condition};
    /// let mut circuit = Circuit::new(2);
    /// circuit.h(0).measure(0, 0);
    /// circuit.if_else(Condition::equals(0..1, 1)?, |then| then.x(1), |otherwise| otherwise.h(1));
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn if_else(
        &mut self,
        condition: Condition,
        then: impl FnOnce(&mut Circuit) -> &mut Circuit,
        otherwise: impl FnOnce(&mut Circuit) -> &mut Circuit,
    ) -> &mut Self {
        let then = self.scoped(then);
        self.reserve_parameters(then.parameter_count);
        let otherwise = self.scoped(otherwise);
        self.reserve_parameters(otherwise.parameter_count);
        self.record(|circuit| {
            then.instructions().and(otherwise.instructions())?;
            let (then, otherwise) = (then.instructions, otherwise.instructions);
            circuit.try_push(Branch { condition, then, otherwise }.into())
        })
    }

    /// The qubits of its gates, measurements and resets, ascending. The others are *idle*.
    pub fn active_qubits(&self) -> Result<Vec<usize>> {
        let instructions = self.instructions()?;
        let mut is_active = vec![false; self.qubit_count];
        instructions.iter().for_each(|step| step.for_each_qubit(&mut |at| is_active[at] = true));
        Ok(self.all_qubits().filter(|&qubit| is_active[qubit]).collect())
    }

    /// This circuit on its [active qubits](Self::active_qubits) alone, and their former numbers.
    pub fn without_idle_qubits(&self) -> Result<(Circuit, Vec<usize>)> {
        let active = self.active_qubits()?;
        let mut instructions = self.instructions.clone();
        for instruction in &mut instructions {
            instruction.walk_mut(&mut |inner| {
                if let Instruction::Barrier(qubits) = inner {
                    qubits.retain(|qubit| active.binary_search(qubit).is_ok());
                }
            });
            *instruction = instruction.moved_by(&|qubit| active.partition_point(|&at| at < qubit));
        }
        Ok((Self { qubit_count: active.len(), instructions, fault: None, ..*self }, active))
    }

    /// The circuit that undoes this one, at the same parameter values. It must be unitary.
    pub fn inverse(&self) -> Result<Circuit> {
        drop(self.operations()?);
        let instructions = self.instructions.iter().rev().map(|instruction| match instruction {
            Instruction::Gate(operation) => operation.inverse().into(),
            barrier => barrier.clone(),
        });
        Ok(Self { instructions: instructions.collect(), fault: None, ..*self })
    }

    /// This circuit without its final measurements, and without resets of qubits that are still
    /// in their initial 0. Fails if any other measurement, reset or condition remains.
    pub fn unitary_part(&self) -> Result<Cow<'_, Circuit>> {
        if self.operations().is_ok() {
            return Ok(Cow::Borrowed(self));
        }
        let mut gates = Vec::new();
        let instructions = self.instructions()?;
        let [mut is_touched, mut is_measured] = [(); 2].map(|()| vec![false; self.qubit_count]);
        for (position, instruction) in instructions.iter().enumerate() {
            let qubits = || instruction.operation().into_iter().flat_map(Operation::qubits);
            match *instruction {
                Instruction::Measure { qubit, .. } => is_measured[qubit] = true,
                Instruction::Reset(qubit) if !is_touched[qubit] => {}
                Instruction::Gate(_) | Instruction::Barrier(_)
                    if !qubits().any(|at| is_measured[at]) =>
                {
                    qubits().for_each(|qubit| is_touched[qubit] = true);
                    gates.push(instruction.clone());
                }
                _ => {
                    let kind = instruction.non_unitary_kind().unwrap_or("gate on a measured qubit");
                    return Err(Error::NoSingleState { position, kind });
                }
            }
        }
        Ok(Cow::Owned(Self { instructions: gates, bit_count: 0, fault: None, ..*self }))
    }

    /// This unitary circuit without the gates at its end that no `varying` parameter enters. Runs that
    /// differ only in those parameters keep their inner products.
    pub fn without_fixed_end(&self, varying: impl Fn(Parameter) -> bool) -> Result<Circuit> {
        let operations = self.operations()?;
        let mut is_needed = vec![false; self.qubit_count];
        let is_kept = |operation: &&Operation| {
            let terms = operation.gate.angle().map_or(&[][..], Angle::terms);
            let is_kept = operation.qubits().any(|qubit| is_needed[qubit])
                || terms.iter().any(|term| varying(term.0));
            operation.qubits().for_each(|qubit| is_needed[qubit] |= is_kept);
            is_kept
        };
        let mut instructions: Vec<_> =
            operations.rev().filter(is_kept).cloned().map(Instruction::Gate).collect();
        instructions.reverse();
        Ok(Self { instructions, fault: None, ..*self })
    }

    /// The `(qubit, bit)` of each classical bit's last measurement, by bit, and the number of bits.
    /// A circuit that measures nothing is taken to measure every qubit.
    pub(crate) fn final_measurements(&self) -> Result<(Vec<(usize, usize)>, usize)> {
        let mut qubit_of = BTreeMap::new();
        for instruction in self.instructions()? {
            if let &Instruction::Measure { qubit, bit } = instruction {
                qubit_of.insert(bit, qubit);
            }
        }
        if qubit_of.is_empty() {
            return Ok(((0..self.qubit_count).zip(0..).collect(), self.qubit_count));
        }
        Ok((qubit_of.into_iter().map(|(bit, qubit)| (qubit, bit)).collect(), self.bit_count))
    }

    /// This circuit with each parameter replaced by its value.
    pub fn bind(&self, values: &[f64]) -> Result<Circuit> {
        check_values(self.parameter_count, values)?;
        self.substitute(values.iter().copied())
    }

    /// This circuit with parameter `k` replaced by the `k`th of `angles`.
    ///
    /// ```
    /// # use qmal_sim::{Circuit, Parameter};
    /// let mut layer = Circuit::new(1);
    /// layer.ry(Parameter(0), 0);
    /// let mut twice = layer.clone();
    /// twice.append(&layer.substitute([Parameter(1)])?);
    /// assert_eq!(twice.parameter_count(), 2);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn substitute(&self, angles: impl IntoIterator<Item: Into<Angle>>) -> Result<Circuit> {
        let angles: Vec<Angle> = angles.into_iter().map(Into::into).collect();
        if angles.len() != self.parameter_count {
            return Err(Error::ParameterCount {
                expected: self.parameter_count,
                found: angles.len(),
            });
        }
        let mut circuit = Self { bit_count: self.bit_count, ..Self::new(self.qubit_count) };
        for mut instruction in self.instructions()?.iter().cloned() {
            instruction.walk_mut(&mut |inner| {
                if let Instruction::Gate(operation) = inner
                    && let Some(angle) = operation.gate.angle_mut()
                {
                    *angle = angle.substitute(&angles);
                }
            });
            circuit.try_push(instruction)?;
        }
        Ok(circuit)
    }

    /// What `body` adds to an empty circuit with these qubits and parameters.
    fn scoped(&self, body: impl FnOnce(&mut Circuit) -> &mut Circuit) -> Circuit {
        let mut scope =
            Self { parameter_count: self.parameter_count, ..Self::new(self.qubit_count) };
        body(&mut scope);
        scope
    }

    fn append_mapped(
        &mut self,
        other: &Circuit,
        map: impl Fn(&Instruction) -> Instruction,
    ) -> &mut Self {
        self.record(|circuit| {
            circuit.parameter_count = circuit.parameter_count.max(other.parameter_count);
            circuit.bit_count = circuit.bit_count.max(other.bit_count);
            other.instructions()?.iter().try_for_each(|step| circuit.try_push(map(step)))
        })
    }
}
