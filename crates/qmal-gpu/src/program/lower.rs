//! Rewrites each gate as the three kinds of step that the kernel has, up to a global phase.

use std::collections::HashMap;

use ndarray::Array2;
use qmal_sim::circuit::{self, OneQubit, Operation};
use qmal_sim::{Angle, Complex64, Pauli, PauliString};

use super::schedule::MOST_FLIPS;

/// The most terms in one step of phases.
const MOST_TERMS: usize = 4096;
/// A phase with more controls would expand into too many terms.
const MOST_PHASE_CONTROLS: u32 = 10;
/// A matrix on more qubits would take too many rotations.
const MOST_MATRIX_QUBITS: usize = 6;

pub(super) enum Step {
    /// Without its factor of `sqrt(1/2)`.
    Hadamard(u32),
    /// `exp(i angle Z...Z)` for each mask of qubits and number of an angle.
    Phases(Vec<(u32, u32)>),
    Gate(Gate),
}

/// A matrix on each pair of basis states `low` and `low ^ flips`, where `low` lacks the highest of
/// the flips, which is called the pivot.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub(super) flips: u32,
    pub(super) matrix: [[Complex64; 2]; 2],
    /// The number of an angle whose cosine multiplies the diagonal, and whose sine the rest.
    pub(super) angle: Option<u32>,
    /// The entries off the diagonal are negated if `low` has an odd number of these qubits.
    pub(super) signs: u32,
    /// It acts where `low & controls == values`.
    pub(super) controls: u32,
    pub(super) values: u32,
}

impl Gate {
    fn new(flips: u32, matrix: [[Complex64; 2]; 2], (controls, values): (u32, u32)) -> Self {
        Self { flips, matrix, angle: None, signs: 0, controls, values }
    }

    /// X on the qubit of `target` where that of `control` is 1, and the other `controls` hold.
    fn not(control: u32, target: u32, (controls, values): (u32, u32)) -> Self {
        Self::new(target, OneQubit::X.matrix(), (controls | control, values | control))
    }
}

#[derive(Default)]
pub(super) struct Lowering {
    pub(super) steps: Vec<Step>,
    pub(super) angles: Vec<Angle>,
    /// The qubits whose first gate is H, which takes no step.
    pub(super) superposed: u32,
    touched: u32,
    /// The number of each angle, by its bits. Repetitions then share theirs.
    numbers: HashMap<Vec<u64>, u32>,
}

impl Lowering {
    /// `None` if a gate is too large. The circuit has at most 32 qubits.
    pub(super) fn of<'a>(operations: impl Iterator<Item = &'a Operation>) -> Option<Self> {
        let mut lowering = Self::default();
        for operation in operations {
            lowering.push(operation)?;
            lowering.touched |= mask(operation.qubits());
        }
        Some(lowering)
    }

    fn push(&mut self, Operation { gate, controls }: &Operation) -> Option<()> {
        let controls = (mask(controls.qubits()), mask(controls.ones()));
        match gate {
            &circuit::Gate::OneQubit(OneQubit::H, qubit) if controls.0 == 0 => {
                match self.touched >> qubit & 1 {
                    0 => self.superposed |= 1 << qubit,
                    _ => self.steps.push(Step::Hadamard(qubit as u32)),
                }
            }
            &circuit::Gate::OneQubit(gate, qubit) => match (gate.matrix(), 1 << qubit) {
                // Phases next to each other are one step.
                ([[Complex64::ONE, Complex64::ZERO], [_, last]], bit) => {
                    self.phase(0, last.arg().into(), (controls.0 | bit, controls.1 | bit))?;
                }
                (matrix, bit) => self.gate(Gate::new(bit, matrix, controls)),
            },
            circuit::Gate::Phase(angle) => self.phase(0, angle.clone(), controls)?,
            circuit::Gate::Rotation(string, angle) if string.is_diagonal() => {
                self.phase(mask(string.qubits()), angle * -0.5, controls)?;
            }
            circuit::Gate::Rotation(string, angle) => self.rotation(string, angle, controls),
            &circuit::Gate::Swap(first, second) => {
                let (low, high) = (1 << first.min(second), 1 << first.max(second));
                self.gate(Gate { flips: low | high, ..Gate::not(low, high, controls) });
            }
            circuit::Gate::Matrix(unitary, targets) if targets.len() <= MOST_MATRIX_QUBITS => {
                self.matrix(unitary.matrix(), targets, controls)?;
            }
            circuit::Gate::Matrix(..) => return None,
        }
        Some(())
    }

    /// `exp(i angle Z...Z)` on `qubits`. The projector on the controls is a product of `(1 ± Z) / 2`,
    /// so a sum over their subsets.
    fn phase(&mut self, qubits: u32, angle: Angle, (controls, values): (u32, u32)) -> Option<()> {
        (controls.count_ones() <= MOST_PHASE_CONTROLS).then_some(())?;
        let share = angle / f64::from(1 << controls.count_ones());
        let next = |subset: &u32| subset.checked_sub(1).map(|less| less & controls);
        for subset in std::iter::successors(Some(controls), next).filter(|it| qubits | it != 0) {
            let sign = if (subset & values).count_ones() % 2 == 1 { -1.0 } else { 1.0 };
            let term = (qubits | subset, self.number(&share * sign));
            match self.steps.last_mut() {
                Some(Step::Phases(terms)) if terms.len() < MOST_TERMS => terms.push(term),
                _ => self.steps.push(Step::Phases(vec![term])),
            }
        }
        Some(())
    }

    /// `cos(angle / 2) - i sin(angle / 2) P`, where `P` takes each basis state to one other.
    fn rotation(&mut self, string: &PauliString, angle: &Angle, controls: (u32, u32)) {
        let all_but = |letter| mask(string.factors().filter(|it| it.1 != letter).map(|it| it.0));
        let (flips, signs, one) = (all_but(Pauli::Z), all_but(Pauli::X), Complex64::ONE);
        let [up, down] = [0, flips].map(|from| -Complex64::I * string.phase_on(from.into()));
        let angle = Some(self.number(angle * 0.5));
        self.gate(Gate { angle, signs, ..Gate::new(flips, [[one, down], [up, one]], controls) });
    }

    /// Givens rotations make the adjoint diagonal. So they, and then the inverse of that diagonal,
    /// are the matrix itself.
    fn matrix(
        &mut self,
        matrix: &Array2<Complex64>,
        targets: &[usize],
        (controls, values): (u32, u32),
    ) -> Option<()> {
        let spread = |index: usize| {
            mask(targets.iter().enumerate().filter(|it| index >> it.0 & 1 == 1).map(|it| *it.1))
        };
        let size = matrix.nrows();
        let on = |index| (controls | spread(size - 1), values | spread(index));
        let mut rest = matrix.t().mapv(|entry| entry.conj());
        for (first, second) in (0..size).flat_map(|a| (a + 1..size).map(move |b| (a, b))) {
            let (kept, cleared) = (rest[[first, first]], rest[[second, first]]);
            if cleared == Complex64::ZERO {
                continue;
            }
            let [a, b] = [kept, cleared].map(|entry| entry / kept.norm().hypot(cleared.norm()));
            for mut column in rest.columns_mut() {
                let (x, y) = (column[first], column[second]);
                (column[first], column[second]) = (a.conj() * x + b.conj() * y, a * y - b * x);
            }
            let flips = spread(first ^ second);
            self.gate(match spread(first) < spread(second) {
                true => Gate::new(flips, [[a.conj(), b.conj()], [-b, a]], on(first)),
                false => Gate::new(flips, [[a, -b], [b.conj(), a.conj()]], on(second)),
            });
        }
        (0..size).try_for_each(|at| self.phase(0, (-rest[[at, at]].arg()).into(), on(at)))
    }

    /// A gate with more flips than a cube can hold is put between NOTs that leave only its pivot.
    fn gate(&mut self, gate: Gate) {
        if gate.flips.count_ones() <= MOST_FLIPS {
            return self.steps.push(Step::Gate(gate));
        }
        let pivot = 1 << gate.flips.ilog2();
        let others = (0..gate.flips.ilog2()).map(|at| 1 << at).filter(|bit| gate.flips & bit != 0);
        let nots = others.map(|other| Gate::not(pivot, other, (0, 0)));
        let all = nots.clone().chain([Gate { flips: pivot, ..gate }]).chain(nots);
        self.steps.extend(all.map(Step::Gate));
    }

    fn number(&mut self, angle: Angle) -> u32 {
        let terms = angle.terms().iter().flat_map(|(at, slope)| [at.0 as u64, slope.to_bits()]);
        *self.numbers.entry(terms.chain([angle.offset().to_bits()]).collect()).or_insert_with(
            || {
                self.angles.push(angle);
                self.angles.len() as u32 - 1
            },
        )
    }
}

fn mask(qubits: impl Iterator<Item = usize>) -> u32 {
    qubits.map(|qubit| 1 << qubit).sum()
}
