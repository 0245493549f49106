//! The planner: compiles gates into few passes over memory and few multiplications.
//!
//! 1. [`pairs`] multiplies out dense runs on two qubits.
//!    [`lower`] and [`peephole`] rewrite gates as phases, NOTs, real rotations and matrices.
//! 2. [`tiles`] cuts those steps into stages, each one pass over memory, a tile at a time.
//! 3. [`passes`] packs a stage into passes over the tile. NOTs only change the [`frame`], and
//!    phases are merged into [`tables`].
//!
//! From `|0...0>`, an [`opening`] may stand in for the first stages.

mod basis;
mod frame;
mod lower;
mod opening;
mod pairs;
mod passes;
mod peephole;
mod step;
mod tables;
mod tiles;
mod tuning;

use std::collections::VecDeque;
use std::marker::PhantomData;

use num_complex::Complex64;
use qmal_runtime::{Context, MemoryBudget};

use self::opening::Opening;
use self::passes::Packer;
use self::peephole::Peephole;
use self::step::{Action, Step};
pub use self::tuning::Tuning;
use crate::bits::lowest;
use crate::circuit::{Operation, check_values};
use crate::error::require_finite;
use crate::kernels::{Entries, Pass, Program, WideMatrix};
use crate::{Angle, Circuit, Real, Result, SimdLevel, Statevector};

/// A unitary circuit, compiled once to run for any values of its parameters, on any state.
///
/// Compiling takes well under a microsecond a gate and does not touch a state. A run takes no
/// memory beyond the state and one cache-sized tile a thread, and up to 12 MiB at the start of a run from `|0...0>`. Its result is the same, bit for bit,
/// on any number of threads, and includes the global phase.
///
/// ```
/// use qmal_sim::{Circuit, MemoryBudget, Plan, Statevector};
///
/// let mut circuit = Circuit::new(2);
/// let theta = circuit.parameter();
/// circuit.ry(theta, 0).cx(0, 1);
///
/// let plan = Plan::<f64>::new(&circuit)?;
/// let mut state = Statevector::zero(2, MemoryBudget::default())?;
/// for angle in [0.5, 1.0] {
///     state.reset();
///     plan.run(&mut state, &[angle])?;
///     assert!((state.amplitude(0b11).unwrap().re - (angle / 2.0).sin()).abs() < 1e-15);
/// }
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plan<T: Real = f64> {
    qubit_count: usize,
    parameter_count: usize,
    simd: SimdLevel,
    stages: Vec<Stage>,
    /// The stages name their angles by indices into this.
    angles: Vec<Angle>,
    global_phase: Vec<Angle>,
    opening: Option<Box<Opening<T>>>,
    precision: PhantomData<T>,
}

/// One pass over the state in memory.
#[derive(Clone, Debug)]
enum Stage {
    Tiled(Program),
    Wide(WideMatrix),
}

impl Stage {
    /// Real multiplications for each amplitude.
    fn products(&self) -> f64 {
        match self {
            Self::Tiled(program) => program.passes.iter().map(Pass::products).sum(),
            Self::Wide(matrix) => matrix.products(),
        }
    }
}

impl<T: Real> Plan<T> {
    /// Compiles a circuit that has no measurement, reset or condition.
    pub fn new(circuit: &Circuit) -> Result<Self> {
        Self::tuned(circuit, Tuning::default())
    }

    /// As [`new`](Self::new), for a chosen instruction set and cache size.
    pub fn tuned(circuit: &Circuit, tuning: Tuning) -> Result<Self> {
        let operations = &mut circuit.operations()?;
        Self::compile(circuit.qubit_count(), circuit.parameter_count(), operations, tuning)
    }

    /// Compiles operations that come from a circuit of this many qubits and parameters.
    pub(crate) fn from_operations<'a>(
        qubit_count: usize,
        parameter_count: usize,
        operations: impl IntoIterator<Item = &'a Operation>,
    ) -> Result<Self> {
        Self::compile(qubit_count, parameter_count, &mut operations.into_iter(), Tuning::default())
    }

    fn compile(
        qubit_count: usize,
        parameter_count: usize,
        operations: &mut dyn Iterator<Item = &Operation>,
        tuning: Tuning,
    ) -> Result<Self> {
        Statevector::<T>::require_fit(qubit_count, MemoryBudget::bytes(usize::MAX))?;
        let operations: Vec<_> = operations.collect();
        let plan = Self::in_stages((qubit_count, parameter_count), &operations, tuning);
        Ok(Self { opening: Opening::new(&plan, &operations, tuning).map(Box::new), ..plan })
    }

    fn in_stages(
        (qubit_count, parameter_count): (usize, usize),
        operations: &[&Operation],
        tuning: Tuning,
    ) -> Self {
        let mut peephole = Peephole::new(qubit_count, 2 * operations.len());
        pairs::fuse(operations, |operation| peephole.push(operation));
        let (steps, global_phase) = peephole.finish();
        let mut plan = Self {
            qubit_count,
            parameter_count,
            simd: tuning.simd.at_most::<T>(1 << qubit_count),
            stages: Vec::new(),
            angles: Vec::with_capacity(steps.len()),
            global_phase,
            opening: None,
            precision: PhantomData,
        };
        plan.schedule(steps, Tuning { simd: plan.simd, ..tuning });
        plan
    }

    fn schedule(&mut self, mut steps: VecDeque<Step>, tuning: Tuning) {
        let (shape, run_qubits) = tuning.shape::<T>(self.qubit_count);
        // The first tiled stage applies the global phase.
        let mut owes_phase = !self.global_phase.is_empty();
        while owes_phase || !steps.is_empty() {
            if let Some(step) = steps.pop_front_if(|step| step.is_wide()) {
                self.stages.extend(wide_stage(step));
                continue;
            }
            let tile =
                tiles::choose(&steps, self.qubit_count, shape.tile_qubits, lowest(run_qubits));
            let mut packer = Packer::new(shape, self.qubit_count, tile, &mut self.angles);
            packer.pack(tiles::take_admitted(&mut steps, tile));
            let goes_on =
                steps.front().is_some_and(|step| step.footprint.flips != 0 && !step.is_wide());
            self.stages.push(Stage::Tiled(packer.finish(goes_on.then_some(&mut steps))));
            owes_phase = false;
        }
    }

    /// The number of qubits.
    pub fn qubit_count(&self) -> usize {
        self.qubit_count
    }

    /// How often a run reads and writes the state, at most.
    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    /// The real multiplications that the gates cost for each amplitude, when none is known to be
    /// zero. A rotation takes 2 and a table of phases 4; a dense one-qubit gate would take 8.
    pub fn products_per_amplitude(&self) -> f64 {
        self.stages.iter().map(Stage::products).sum()
    }

    /// Applies the circuit to `state`, with a value for each parameter.
    pub fn run(&self, state: &mut Statevector<T>, values: &[f64]) -> Result<()> {
        self.open(state, values)?.run_stages(state, values, &|| Ok(()))
    }

    /// As [`run`](Self::run), with progress after each stage. If the run is cancelled, `state` is
    /// left in the middle of the circuit.
    pub fn run_with(
        &self,
        state: &mut Statevector<T>,
        values: &[f64],
        context: &Context,
    ) -> Result<()> {
        let rest = self.open(state, values)?;
        let task = context.task("simulating", rest.stages.len());
        rest.run_stages(state, values, &|| Ok(task.advance(1)?))
    }

    /// Runs the opening if `state` allows it, and returns the plan of what is left.
    fn open(&self, state: &mut Statevector<T>, values: &[f64]) -> Result<&Self> {
        state.require_qubits(self.qubit_count)?;
        check_values(self.parameter_count, values)?;
        match &self.opening {
            Some(opening) if state.support() == 0 => {
                opening.run(state, values).and(Ok(&opening.rest))
            }
            _ => Ok(self),
        }
    }

    fn run_stages(
        &self,
        state: &mut Statevector<T>,
        values: &[f64],
        after_stage: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let turns = turns_of(&self.angles, values)?;
        let mut phase = turns_of(&self.global_phase, values)?.iter().product();
        let kernels = T::kernels(self.simd);
        for stage in &self.stages {
            match stage {
                Stage::Tiled(program) => {
                    state.run_tiles(&*kernels, program, &turns, phase);
                    phase = Complex64::ONE;
                }
                Stage::Wide(matrix) => state.multiply_wide(&*kernels, matrix),
            }
            after_stage()?;
        }
        Ok(())
    }
}

fn wide_stage(step: Step) -> Option<Stage> {
    let Action::Matrix(matrix) = step.action else { return None };
    let Entries::Unitary(unitary) = matrix.entries else { return None };
    Some(Stage::Wide(WideMatrix { unitary, targets: matrix.targets, controls: matrix.controls }))
}

/// `e^{i angle}` for each angle.
fn turns_of(angles: &[Angle], values: &[f64]) -> Result<Vec<Complex64>> {
    let mut turns = Vec::with_capacity(angles.len());
    for angle in angles.iter().map(|angle| angle.value(values)) {
        require_finite("an angle", angle)?;
        turns.push(Complex64::cis(angle));
    }
    Ok(turns)
}
