//! Any gate as Hadamard gates, CXs and Pauli rotations, up to a global phase, in the order of a sweep.

use std::cmp::Reverse;

use foldhash::HashMap;
use num_complex::Complex64;

use super::{Source, Sweep};
use crate::circuit::{Gate, OneQubit, Operation};
use crate::{Angle, Error, Parameter, Pauli, Result, bits, qasm};

/// A larger matrix would become too many rotations.
const MAX_MATRIX_QUBITS: usize = 3;

#[derive(Clone, Debug)]
pub(super) enum Step {
    H(usize),
    /// A control and its target.
    Cx(usize, usize),
    /// `exp(-i angle P / 2)`, where `P` has these letters on these qubits.
    Rotate(Vec<(usize, Pauli)>, Source),
    /// Makes this letter a factor of the observable, and returns the qubit to 0.
    Observe(usize, Pauli),
}

impl Step {
    pub(super) fn qubits(&self) -> Vec<usize> {
        match self {
            Self::H(qubit) | Self::Observe(qubit, _) => vec![*qubit],
            Self::Cx(control, target) => vec![*control, *target],
            Self::Rotate(factors, _) => factors.iter().map(|&(qubit, _)| qubit).collect(),
        }
    }
}

/// The angles of the rotations, which a [`Step`]'s source is an index into. Each is a factor times a
/// shared or an own value; a shared one without a value is a constant.
#[derive(Clone, Debug, Default)]
pub(super) struct Angles {
    pub(super) shared: Vec<(Option<usize>, f64)>,
    pub(super) own: Vec<(usize, f64)>,
    /// How many own values have a derivative.
    pub(super) tracked_count: usize,
}

pub(super) struct Lowering<'a> {
    source: &'a dyn Fn(Parameter) -> Source,
    pub(super) steps: Vec<Step>,
    pub(super) angles: Angles,
    /// The angle for a parameter and the bits of a factor.
    known: HashMap<(Option<usize>, u64), Source>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(source: &'a dyn Fn(Parameter) -> Source) -> Self {
        Self { source, steps: Vec::new(), angles: Angles::default(), known: HashMap::default() }
    }

    pub(super) fn push(&mut self, operation: &Operation) -> Result<()> {
        let qubits = Vec::from_iter(operation.qubits());
        if qubits.len() > Sweep::MAX_WINDOW {
            return Err(Error::WindowTooWide);
        }
        let controls = Vec::from_iter(operation.controls.iter());
        match (&operation.gate, &controls[..]) {
            (&Gate::OneQubit(OneQubit::H, qubit), []) => self.steps.push(Step::H(qubit)),
            (&Gate::OneQubit(OneQubit::X, target), &[(control, true)]) => {
                self.steps.push(Step::Cx(control, target));
            }
            (&Gate::OneQubit(OneQubit::Z, target), &[(control, true)]) => {
                self.steps.extend([Step::H(target), Step::Cx(control, target), Step::H(target)]);
            }
            (&Gate::OneQubit(gate, target), _) => self.one_qubit(gate.matrix(), target, &controls),
            (Gate::Phase(angle), _) => self.rotate(&[], &(angle * -2.0), &controls),
            (Gate::Rotation(string, angle), _) => {
                self.rotate(&Vec::from_iter(string.factors()), angle, &controls);
            }
            (Gate::Matrix(_, targets), _) if targets.len() > MAX_MATRIX_QUBITS => {
                return Err(Error::WindowTooWide);
            }
            (Gate::Swap(..) | Gate::Matrix(..), _) => {
                let local = operation
                    .moved_by(&|qubit| qubits.iter().take_while(|&&at| at != qubit).count());
                for part in qasm::decompose(&local, qubits.len()).operations()? {
                    self.push(&part.moved(&qubits))?;
                }
            }
        }
        Ok(())
    }

    /// Any 2 x 2 unitary is a phase times `RZ RY RZ`.
    fn one_qubit(&mut self, matrix: [[Complex64; 2]; 2], qubit: usize, controls: &[(usize, bool)]) {
        let root = (matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0]).sqrt();
        let [upper, lower] = matrix.map(|row| row[0] / root);
        let (sum, difference) =
            (-upper.arg(), if lower.norm() > 0.0 { lower.arg() } else { upper.arg() });
        let tilt = 2.0 * lower.norm().atan2(upper.norm());
        for (letter, angle) in
            [(Pauli::Z, sum - difference), (Pauli::Y, tilt), (Pauli::Z, sum + difference)]
        {
            self.rotate(&[(qubit, letter)], &angle.into(), controls);
        }
        self.rotate(&[], &(-2.0 * root.arg()).into(), controls);
    }

    /// The projector on the controls is a product of `(1 ± Z) / 2`, so a sum over their subsets. A sum
    /// of angles is a rotation by each.
    fn rotate(&mut self, letters: &[(usize, Pauli)], angle: &Angle, controls: &[(usize, bool)]) {
        for subset in 0..1 << controls.len() {
            let chosen = bits::ones(subset).map(|at| controls[at]);
            let sign = if chosen.clone().filter(|control| control.1).count() % 2 == 1 {
                -1.0
            } else {
                1.0
            };
            let share = sign / f64::from(1 << controls.len());
            let factors = chosen.map(|(qubit, _)| (qubit, Pauli::Z)).chain(letters.iter().copied());
            let factors = Vec::from_iter(factors);
            let terms = angle.terms().iter().map(|&(parameter, factor)| (Some(parameter), factor));
            for (parameter, factor) in
                terms.chain((angle.offset() != 0.0).then(|| (None, angle.offset())))
            {
                if !factors.is_empty() {
                    let source = self.angle(parameter, share * factor);
                    self.steps.push(Step::Rotate(factors.clone(), source));
                }
            }
        }
    }

    fn angle(&mut self, parameter: Option<Parameter>, factor: f64) -> Source {
        let Angles { shared, own, tracked_count } = &mut self.angles;
        let key = (parameter.map(|parameter| parameter.0), factor.to_bits());
        *self.known.entry(key).or_insert_with(|| match parameter.map(self.source) {
            Some(Source::Own(index)) => {
                own.push((index, factor));
                Source::Own(own.len() - 1)
            }
            Some(Source::Tracked(index)) => {
                own.push((index, factor));
                *tracked_count = index.saturating_add(1).max(*tracked_count);
                Source::Tracked(own.len() - 1)
            }
            Some(Source::Shared(index)) => {
                shared.push((Some(index), factor));
                Source::Shared(shared.len() - 1)
            }
            None => {
                shared.push((None, factor));
                Source::Shared(shared.len() - 1)
            }
        })
    }
}

/// Diagonal gates commute, so each run of those on several qubits can follow the sweep's direction.
pub(super) fn sort_diagonal_runs(operations: &mut [&Operation], backwards: bool) {
    let is_link =
        |operation: &Operation| operation.gate.is_diagonal() && operation.qubits().nth(1).is_some();
    for run in operations.chunk_by_mut(|a, b| is_link(a) && is_link(b)) {
        match backwards {
            false => run.sort_by_key(|operation| operation.qubits().min()),
            true => run.sort_by_key(|operation| Reverse(operation.qubits().max())),
        }
    }
}

/// The observations in their order, each after the steps that it needs.
pub(super) fn in_sweep_order(qubit_count: usize, steps: Vec<Step>) -> Vec<Step> {
    let mut latest = vec![None; qubit_count];
    let mut needs = vec![Vec::new(); steps.len()];
    for (position, step) in steps.iter().enumerate() {
        needs[position]
            .extend(step.qubits().into_iter().filter_map(|qubit| latest[qubit].replace(position)));
    }
    let goals: Vec<_> =
        (0..steps.len()).filter(|&at| matches!(steps[at], Step::Observe(..))).collect();

    let mut waiting: Vec<_> = steps.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    for goal in goals {
        let (mut stack, mut cone) = (vec![goal], Vec::new());
        while let Some(position) = stack.pop() {
            if let Some(step) = waiting[position].take() {
                cone.push((position, step));
                stack.extend(&needs[position]);
            }
        }
        cone.sort_unstable_by_key(|&(position, _)| position);
        ordered.extend(cone.into_iter().map(|(_, step)| step));
    }
    ordered
}
