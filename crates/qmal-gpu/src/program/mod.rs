//! A feature map's circuit as the data that the [simulation kernel](crate::kernels::simulate) reads.
//!
//! A *stage* reads and writes each state once. A cube holds 2^11 amplitudes in shared memory, which
//! differ in the 11 qubits that the stage flips, and applies the stage's *steps* to them. Within a
//! stage, an amplitude has a *position*, whose low bits are those qubits and whose others number the cube.

mod lower;
mod schedule;

use std::f64::consts::TAU;

use qmal_core::{Error, Result};
use qmal_quantum::Encoding;
use qmal_sim::{Angle, Complex64};

use self::lower::{Gate, Lowering, Step};
use self::schedule::Scheduled;

/// The qubits that a cube holds.
pub(crate) const CUBE_QUBITS: usize = 11;
/// The fewest amplitudes that are stored of a state, which is one round of the product.
pub(crate) const LEAST_LENGTH: usize = 32;
/// No buffer holds a larger state.
const MOST_QUBITS: usize = 30;
/// The most terms, over all repetitions, of which a circuit is built.
const MOST_TERMS: usize = 1 << 20;
/// Past this, dividing an angle by a turn would lose digits that the CPU's sine keeps.
const LARGE_ANGLE: f64 = 100.0;

/// The words of a step, of which the first is its kind.
pub(crate) const STEP_WORDS: usize = 8;
/// Then: the mask of its bits of the position.
pub(crate) const HADAMARDS: u32 = 0;
/// Then: where its terms start and end. A term is a mask and the number of an angle.
pub(crate) const FEW_PHASES: u32 = 1;
/// Then: where its groups start and end. A group is where the terms start that have the same
/// mask within the cube, and they end where the next group's start.
pub(crate) const MANY_PHASES: u32 = 2;
/// Then, of a [`Gate`]: its flips, its pivot, its signs, its controls and their values, one more
/// than the number of its angle or else 0, and where its matrix starts among the constants.
pub(crate) const GATE: u32 = 3;
/// Up to this many terms, summing them for each amplitude is quicker than a Walsh transform.
const MOST_FEW_PHASES: usize = 8;

pub(crate) struct Program {
    /// The amplitudes that are stored of each state.
    pub(crate) length: usize,
    /// The bits of a position.
    pub(crate) bits: usize,
    /// The qubits that start in `|+>`. The others start in `|0>`.
    pub(crate) superposed: u32,
    /// There is at least one.
    pub(crate) stages: Vec<Stage>,
    pub(crate) words: Vec<u32>,
    pub(crate) constants: Vec<f64>,
    /// What each row's angles are, in the parameters of the map's template.
    angles: Vec<Angle>,
}

pub(crate) struct Stage {
    /// Where its words start: the qubit of each bit of a position, and then its steps.
    pub(crate) start: usize,
    pub(crate) steps: usize,
    /// The factor that its Hadamard gates leave out.
    pub(crate) scale: f64,
}

impl Program {
    /// `None` if the circuit is too large.
    pub(crate) fn new(encoding: &Encoding<'_>) -> Result<Option<Self>> {
        let qubits = encoding.qubit_count();
        let repetitions = encoding.as_paulis().map_or(1, |paulis| paulis.repetitions());
        if qubits > MOST_QUBITS || encoding.angle_count() * repetitions > MOST_TERMS {
            return Ok(None);
        }
        let circuit = encoding.for_fidelities()?;
        let Some(Lowering { steps, angles, superposed, .. }) = Lowering::of(circuit.operations()?)
        else {
            return Ok(None);
        };
        let (length, bits) = (LEAST_LENGTH.max(1 << qubits), qubits.max(CUBE_QUBITS));
        let (stages, words, constants) = Default::default();
        let mut program = Self { length, bits, superposed, stages, words, constants, angles };
        schedule::stages(steps, bits).into_iter().for_each(|stage| program.push(stage));
        program.stages[0].scale *= scale_of(superposed.count_ones());
        Ok(Some(program))
    }

    pub(crate) fn angle_count(&self) -> usize {
        self.angles.len()
    }

    /// Sets a row's angles, in whole turns, from the values of the template's `parameters`.
    pub(crate) fn turns(&self, parameters: &[f64], turns: &mut [f64]) -> Result<()> {
        for (turn, angle) in turns.iter_mut().zip(&self.angles) {
            *turn = match angle.value(parameters) {
                angle if angle.abs() < LARGE_ANGLE => angle / TAU,
                angle if angle.is_finite() => Complex64::cis(angle).arg() / TAU,
                angle => return Err(Error::parameter("an angle", angle, "a finite number")),
            };
        }
        Ok(())
    }

    fn push(&mut self, Scheduled { held, steps }: Scheduled) {
        let mut qubits = Vec::from_iter(0..self.bits as u32);
        qubits.sort_by_key(|qubit| held >> qubit & 1 == 0);
        let place = |mask: u32| {
            qubits.iter().enumerate().map(|(bit, qubit)| (mask >> qubit & 1) << bit).sum::<u32>()
        };
        let (mut encoded, mut hadamards) = (Vec::<[u32; STEP_WORDS]>::new(), 0);
        for step in steps {
            let step = match step {
                Step::Hadamard(qubit) => {
                    let bit = place(1 << qubit);
                    hadamards += 1;
                    match encoded.last_mut() {
                        Some([HADAMARDS, bits, ..]) => {
                            // Two on one qubit cancel.
                            hadamards -= if *bits & bit == 0 { 0 } else { 2 };
                            *bits ^= bit;
                            continue;
                        }
                        _ => [HADAMARDS, bit, 0, 0, 0, 0, 0, 0],
                    }
                }
                Step::Phases(terms) => {
                    self.phases(terms.into_iter().map(|(mask, at)| [place(mask), at]).collect())
                }
                Step::Gate(gate) => self.gate(&gate, &place),
            };
            encoded.push(step);
        }
        let (start, scale) = (self.words.len(), scale_of(hadamards));
        self.stages.push(Stage { start, steps: encoded.len(), scale });
        self.words.extend(qubits.iter().chain(encoded.as_flattened()));
    }

    fn phases(&mut self, mut terms: Vec<[u32; 2]>) -> [u32; STEP_WORDS] {
        let within_cube = |term: &[u32; 2]| term[0] % (1 << CUBE_QUBITS);
        terms.sort_by_key(within_cube);
        let start = self.words.len() as u32;
        self.words.extend(terms.as_flattened());
        let end = self.words.len() as u32;
        if terms.len() <= MOST_FEW_PHASES {
            return [FEW_PHASES, start, end, 0, 0, 0, 0, 0];
        }
        let mut next = start;
        for group in terms.chunk_by(|a, b| within_cube(a) == within_cube(b)) {
            self.words.push(next);
            next += 2 * group.len() as u32;
        }
        self.words.push(end);
        [MANY_PHASES, end, self.words.len() as u32 - 1, 0, 0, 0, 0, 0]
    }

    fn gate(&mut self, gate: &Gate, place: &dyn Fn(u32) -> u32) -> [u32; STEP_WORDS] {
        let [flips, pivot, signs, controls, values] =
            [gate.flips, 1 << gate.flips.ilog2(), gate.signs, gate.controls, gate.values]
                .map(place);
        let (angle, matrix) = (gate.angle.map_or(0, |at| at + 1), self.constants.len() as u32);
        self.constants.extend(gate.matrix.as_flattened().iter().flat_map(|it| [it.re, it.im]));
        [GATE, flips, pivot.ilog2(), signs, controls, values, angle, matrix]
    }
}

fn scale_of(hadamards: u32) -> f64 {
    (-0.5 * f64::from(hadamards)).exp2()
}
