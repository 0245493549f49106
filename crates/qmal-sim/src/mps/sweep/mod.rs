//! Expectations and gradients of one shallow circuit at many values.

mod compile;
mod run;
mod steps;

use std::mem::replace;

pub use self::run::{Batch, Contraction, OwnAngles};
use self::steps::{Angles, Lowering, Step, in_sweep_order, sort_diagonal_runs};
use crate::{Circuit, Error, MemoryBudget, Parameter, PauliString, Result, bits};

/// Where a parameter finds its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// At this index of the values that all states share, by which derivatives are taken.
    Shared(usize),
    /// At this index of each state's own values.
    Own(usize),
    /// The same, and the derivative by it is taken too.
    Tracked(usize),
}

/// The mean of a Pauli string after a long, shallow circuit, to be compiled once for many values.
///
/// The circuit is swept from one end. A qubit joins a *window* at its first gate and leaves when it
/// is observed, so the window is the bond of the state: `d` layers of gates between neighbours need
/// `d + 1` qubits of it, whatever the length. Its density matrix is kept as the real coefficients of
/// Pauli strings. There a Clifford gate only renames coefficients and a rotation turns pairs of
/// them, so the whole contraction compiles to a list of plane rotations, from which those that meet
/// only zeros, or cannot reach the result, are left out. Many states run together, one in each lane.
///
/// ```
/// use qmal_sim::mps::{Source, Sweep};
/// use qmal_sim::{Circuit, Context, Parameter};
///
/// // cos(a/2) |0...0> + sin(a/2) |1...1> on 500 qubits, and the expectation of X on them all.
/// let (mut cat, context) = (Circuit::new(500), Context::default());
/// (1..500).fold(cat.ry(Parameter(0), 0), |cat, qubit| cat.cx(qubit - 1, qubit));
/// let sweep = Sweep::new(&cat, &"X".repeat(500).parse()?, &|_| Source::Own(0))?;
/// let contraction = sweep.compile(context.budget())?;
/// let values = contraction.expectations(3, &|state, own| own[0] = state as f64, &[], &context)?;
/// assert!((values[2] - 2f64.sin()).abs() < 1e-12);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep {
    qubit_count: usize,
    steps: Vec<Step>,
    angles: Angles,
    window: usize,
    /// Upper bounds on all plane rotations, and on those whose derivative is taken.
    turns: (u128, u128),
}

impl Sweep {
    /// The most qubits in the window. Each one quadruples the work.
    pub const MAX_WINDOW: usize = 10;

    /// A sweep of a unitary circuit from `|0...0>`, from whichever end is cheaper. It puts off each gate
    /// until a factor of `observable` needs it.
    pub fn new(
        circuit: &Circuit,
        observable: &PauliString,
        source: &dyn Fn(Parameter) -> Source,
    ) -> Result<Self> {
        bits::require_distinct(observable.qubits(), circuit.qubit_count())?;
        let from_one_end = |backwards: bool| {
            let (mut operations, mut lowering) =
                (Vec::from_iter(circuit.operations()?), Lowering::new(source));
            sort_diagonal_runs(&mut operations, backwards);
            operations.into_iter().try_for_each(|operation| lowering.push(operation))?;
            let observations =
                observable.factors().map(|(qubit, letter)| Step::Observe(qubit, letter));
            match backwards {
                false => lowering.steps.extend(observations),
                true => lowering.steps.extend(observations.rev()),
            }
            Self::of_steps(circuit.qubit_count(), lowering.steps, lowering.angles)
        };
        // A single factor gives the sweep no direction.
        match (from_one_end(false), observable.qubits().nth(1).map(|_| from_one_end(true))) {
            (Ok(forwards), Some(Ok(backwards))) if backwards.turns.0 < forwards.turns.0 => {
                Ok(backwards)
            }
            (Err(_), Some(backwards)) => backwards,
            (forwards, _) => forwards,
        }
    }

    fn of_steps(qubit_count: usize, steps: Vec<Step>, angles: Angles) -> Result<Self> {
        let steps = in_sweep_order(qubit_count, steps);
        let mut is_live = vec![false; qubit_count];
        let (mut live, mut window, mut turns) = (0, 0, (0, 0));
        for step in &steps {
            for qubit in step.qubits() {
                live += usize::from(!replace(&mut is_live[qubit], true));
            }
            window = live.max(window);
            if window > Self::MAX_WINDOW {
                return Err(Error::WindowTooWide);
            }
            match step {
                Step::Rotate(_, Source::Own(_)) => turns.0 += 1 << (2 * live) >> 2,
                Step::Rotate(..) => turns.1 += 1 << (2 * live) >> 2,
                Step::Observe(qubit, _) => {
                    turns.0 += 1 << (2 * live) >> 2;
                    (is_live[*qubit], live) = (false, live - 1);
                }
                Step::H(_) | Step::Cx(..) => {}
            }
        }
        Ok(Self { qubit_count, steps, angles, window, turns: (turns.0 + turns.1, turns.1) })
    }

    /// An upper bound on the plane rotations for one state. A gradient takes twice as many.
    pub fn turns(&self) -> f64 {
        self.turns.0 as f64
    }

    /// An upper bound on the memory that compiling and one thread's gradients take.
    pub fn bytes(&self) -> u128 {
        self.turns.0 * compile::BYTES_PER_TURN + run::bytes(1 << (2 * self.window), self.turns.1)
    }

    /// Compiles the contraction, in time linear in [`turns`](Self::turns).
    pub fn compile(&self, budget: MemoryBudget) -> Result<Contraction> {
        let addressable = MemoryBudget::bytes(u32::MAX as usize);
        budget.min(addressable).require("a matrix-product state", self.bytes())?;
        Ok(compile::compile(self))
    }
}
